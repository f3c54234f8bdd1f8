-- +migrate Up
alter table users add label text;
create index on users (label);
alter table users drop city;
