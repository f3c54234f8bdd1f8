create table orders (key text primary key, amount integer not null);
create table invoices (order_key text primary key references orders, amount integer not null);
