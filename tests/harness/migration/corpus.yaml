# Migrations of schema.sql, run by psql. Each lists the start of every finding that it must get, in the form
# `CLAUSE: cause`, and must get no other. One that lists none is sound. `sql` is run with psql's -1 inside a
# guard that applies it once; `script` is run as it stands; `message` is sent as a single message.
# `reruns: true` adds MIGRATION-RERUN, which takes most of the time, to a case that is not about it.

# Sound
add a nullable column: {sql: alter table users add label text, reruns: true}
add a column with a constant default: {sql: "alter table users add plan text not null default 'free'"}
widen columns: {sql: "alter table users alter city type text, alter email type varchar(200)"}
timestamp to timestamptz in UTC: {sql: "set timezone = 'UTC'; alter table users alter joined type timestamptz"}
rename a column and a table: {sql: alter table users rename city to town; alter table teams rename to groups}
drop what holds no value: {sql: alter table users drop unused; drop table drafts}
rename an enum's value: {sql: "alter type state rename value 'new' to 'open'"}
change a table's only row by its key: {sql: alter table settings add n int; update settings set n = 1 where id = 1}
drop an index: {sql: drop index users_mentor}
a new table with its index and foreign key:
  sql: |
    create table posts (id serial primary key, user_id int);
    alter table posts add foreign key (user_id) references users;
    create index on posts (user_id)
change one row by its key under a lock:
  sql: alter table users add label text; update users set label = 'first' where id = 1
look for one row under a lock: {sql: "alter table users add label text; select from users limit 1"}
read before locking, in one DO block:
  sql: |
    do $BODY$ begin
      if exists (select from users where credit > 100) then raise 'too rich'; end if;
      alter table users add label text;
    end $BODY$
a function whose body holds semicolons:
  message: |
    create or replace function two() returns int language sql begin atomic select 1; select 2; end;
    alter table users add column if not exists label text
validate in a transaction of its own:
  script: |
    alter table users drop constraint if exists mentor, add constraint mentor foreign key (mentor_id) references users not valid;
    alter table users validate constraint mentor;
not null by way of a check:
  script: |
    alter table users drop constraint if exists has_zip, add constraint has_zip check (zip is not null) not valid;
    alter table users validate constraint has_zip;
    alter table users alter zip set not null;
    alter table users drop constraint has_zip;
build an index concurrently:
  reruns: true
  script: drop index concurrently if exists users_city; create index concurrently users_city on users (city);
replace a unique index:
  script: |
    create unique index concurrently users_email_2 on users (email) include (city);
    drop index concurrently users_email;
backfill with random values and times after a commit:
  reruns: true
  script: |
    select pg_advisory_lock(7);
    alter table users add column if not exists token uuid, add column if not exists seen timestamptz;
    update users set token = gen_random_uuid(), seen = now() where token is null;
insert rows whose ids a rollback shifts:
  reruns: true
  sql: |
    insert into teams (name) values ('green');
    insert into users (team_id, email) select id, 'new@example.com' from teams where name = 'green'
fill in nulls:
  sql: update users set city = 'unknown' where city is null; update visits set referrer = '' where referrer is null
move values to a new column:
  script: alter table users add town text; update users set town = city; alter table users drop city;
change types and keep every value:
  offline: true
  sql: |
    alter table users alter credit type numeric(12, 4), alter settings type jsonb using settings::jsonb,
      alter id type bigint;
    alter table visits alter seconds type numeric(6, 1)
a new column with a foreign key, which needs no scan:
  script: alter table users add boss_id int references users;
a foreign key that gains a required column:
  offline: true
  sql: |
    alter table teams add org int not null default 1, add unique (org, id);
    alter table users add org int not null default 1, drop constraint users_team_id_fkey,
      add foreign key (org, team_id) references teams (org, id)

# Rows, values and constraints
drop a column: {sql: alter table users drop city, finds: ["DATA: users.city dropped"]}
widen by dropping and adding:
  sql: alter table users drop city; alter table users add city text
  finds: ["DATA: users.city values changed"]
drop a table: {sql: drop table visits, finds: ["DATA: visits dropped"]}
make a table anew:
  sql: drop table visits; create table visits (page text not null, seconds int not null, referrer text)
  finds: ["DATA: visits loses rows"]
a delete that cascades:
  sql: delete from teams where name = 'red'
  finds: ["DATA: teams loses rows", "DATA: users loses rows"]
truncate: {sql: truncate teams cascade, finds: ["DATA: teams loses rows", "DATA: users loses rows"]}
remove one of two equal rows:
  sql: delete from visits where ctid = (select min(ctid) from visits)
  finds: ["DATA: visits loses rows"]
swap values between rows with no key:
  sql: update visits set page = case when ctid = (select min(ctid) from visits) then '/b' else '/a' end
  finds: ["DATA: visits loses rows"]
a backfill that overwrites: {sql: "update users set city = 'unknown'", finds: ["DATA: users.city values changed"]}
types that lose something:
  offline: true
  sql: alter table users alter credit type int, alter zip type int using zip::int, alter joined type date
  finds: ["DATA: users.zip values", "DATA: users.credit values", "DATA: users.joined values"]
drop constraints:
  sql: |
    alter table users alter email drop not null, drop constraint users_team_id_fkey, drop constraint users_credit_check;
    drop index users_email
  finds:
    - "DATA: users loses its constraint on email"
    - "DATA: users loses its constraint on users_credit_check"
    - "DATA: users loses its constraint on users_email"
    - "DATA: users loses its constraint on users_team_id_fkey"
weaken a unique index:
  script: create unique index concurrently by_team on users (team_id, email); drop index concurrently users_email;
  finds: ["DATA: users loses its constraint on users_email"]
a required column with no default:
  sql: alter table users add plan text not null
  finds: ["DATA: the migration fails at alter table users add plan"]
an error that psql passes over:
  script: |
    \set ON_ERROR_STOP off
    alter table users add label text; create unique index concurrently on users (team_id);
  finds: ["DATA: the migration fails at create unique index"]
a concurrent build inside one message:
  message: alter table users add label text; create index concurrently on users (label)
  finds: ["DATA: the migration fails at create index concurrently"]

# Locks
build an index: {sql: create index on users (city), finds: ["LOCK: users locked during create index"]}
build an index on an empty table: {sql: create index on drafts (id), finds: ["LOCK: drafts"]}
change a type: {sql: alter table visits alter seconds type bigint, finds: ["LOCK: visits"]}
a volatile default: {sql: alter table users add token uuid default gen_random_uuid(), finds: ["LOCK: users"]}
a serial primary key: {sql: alter table visits add id serial primary key, finds: ["LOCK: visits"]}
a stored generated column:
  sql: alter table users add cents numeric generated always as (credit * 100) stored
  finds: ["LOCK: users"]
set not null: {sql: alter table users alter zip set not null, finds: ["LOCK: users"]}
a check constraint: {sql: "alter table users add check (zip <> '')", finds: ["LOCK: users"]}
a foreign key: {sql: alter table users add foreign key (mentor_id) references drafts, finds: ["LOCK: users"]}
a unique constraint: {sql: alter table users add unique (zip), finds: ["LOCK: users"]}
an exclusion constraint: {sql: alter table users add exclude (zip with =), finds: ["LOCK: users"]}
validate in the same transaction:
  sql: alter table users add constraint c check (zip <> '') not valid; alter table users validate constraint c
  finds: ["LOCK: users locked during alter table users validate"]
backfill by a range of keys in the same transaction:
  sql: alter table users add label text; update users set label = city where id > 0
  finds: ["LOCK: users locked during update users"]
backfill in the same message:
  message: alter table users add label text; update users set label = city
  finds: ["LOCK: users locked during update users"]
an index in a DO block that commits:
  script: do $$ begin create index on users (city); commit; end $$;
  finds: ["LOCK: users locked during do $$"]
backfill a table of one row through its index:
  sql: alter table settings add n int; update settings set n = 1 where id > 0
  finds: ["LOCK: settings locked during update"]
a constraint on a domain: {sql: alter domain amount add check (value > 0), finds: ["LOCK: settings"]}
an identity column: {sql: alter table visits add id int generated always as identity, finds: ["LOCK: visits"]}
cluster: {sql: cluster users using users_pkey, finds: ["LOCK: users locked during cluster"]}
vacuum full: {script: vacuum full users;, finds: ["LOCK: users locked during vacuum"]}
reindex: {script: reindex table users;, finds: ["LOCK: users locked during reindex"]}

# Interruptions
the change and its note commit apart:
  script: |
    select not exists (select from schema_migrations where version = 2) as is_due \gset
    \if :is_due
    alter table users add label text;
    insert into schema_migrations values (2);
    \endif
  finds: ["RERUN: a second run fails at alter table users add label"]
a dirty mark:
  script: |
    do $$ begin assert not exists (select from schema_migrations where dirty), 'dirty database'; end $$;
    insert into schema_migrations values (2, true) on conflict do nothing;
    alter table users add column if not exists label text;
    update schema_migrations set dirty = false;
  finds: ["RERUN: dirty mark schema_migrations.dirty"]
if not exists keeps an invalid index:
  script: create index concurrently if not exists users_city on users (city);
  finds: ["RERUN: a second run ends with INVALID"]
rows inserted twice:
  script: insert into visits values ('/welcome', 0);
  finds: ["RERUN: a second run ends with other rows in visits"]
a second run skips the backfill:
  script: |
    select not exists (select from pg_attribute where attrelid = 'users'::regclass and attname = 'label') as is_due \gset
    \if :is_due
    alter table users add label text;
    update users set label = city;
    \endif
  finds: ["RERUN: a second run ends with other rows in users.label"]
two transactions in one message:
  message: |
    do $$ begin
      if not exists (select from schema_migrations where version = 2) then alter table users add label text; end if;
    end $$;
    commit;
    insert into schema_migrations values (2) on conflict do nothing
  finds: ["RERUN: a second run fails at do $$"]
