create table orders (key text); create index on orders (key);
