alter table cs_platform_event_outbox
    drop callback_target,
    add position bigint generated always as identity,
    drop constraint known_status,
    add constraint known_status check (status in ('pending', 'claiming', 'retrying', 'delivered', 'dead_letter'));
create index on cs_platform_event_outbox (session_id, position) where status in ('pending', 'claiming', 'retrying');

alter table cs_message_dedup
    add open_id text not null default '',
    drop constraint cs_message_dedup_pkey,
    add primary key (channel, open_id, message_id);
