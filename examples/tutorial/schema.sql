create table orders (
    id bigint generated always as identity primary key,
    key text not null
);

create table order_lines (
    order_id bigint not null references orders,
    quantity integer not null
);
