create table shops (id uuid primary key);
insert into shops values (gen_random_uuid());
create table orders (
    id uuid primary key,
    shop uuid references shops,
    note text,
    region text,
    label text,
    gift jsonb,
    took_ms int,
    created_at timestamptz default now(),
    shipped_at timestamptz
);
create index on orders ((id::text));
create index on orders (id) where shipped_at is null;
create table lines (id serial primary key, order_id uuid, item text);
create table prices (item text, cents int, since timestamptz default now());
insert into prices values ('tea', 300), ('cup', 500);
create table audit (what text);
create table sessions (id text, account int);
create table workers (name text, beats int, seen_at timestamptz);
insert into workers values ('main', 0, now()), ('spare', 0, now());
