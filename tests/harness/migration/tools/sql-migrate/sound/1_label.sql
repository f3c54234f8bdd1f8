-- +migrate Up
alter table users add label text;
