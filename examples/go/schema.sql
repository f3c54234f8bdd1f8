create table cs_sessions (
    id uuid primary key default gen_random_uuid(), open_id varchar(64) not null,
    channel text not null check (channel in ('telegram', 'discord', 'wechat', 'widget', 'sub2api', 'newapi')),
    status text not null default 'idle', turn_count integer not null default 0
);
create table cs_message_dedup (channel text, message_id varchar(128), primary key (channel, message_id));
create table cs_tickets (
    id uuid primary key default gen_random_uuid(), session_id uuid not null references cs_sessions,
    priority text not null default 'P1', status text not null default 'open',
    handoff_reason text not null, context_snapshot jsonb not null
);
create table cs_audit_logs (object_type text, object_id text, action text, actor_id text, after_state jsonb);
create table cs_platform_event_outbox (
    id uuid primary key default gen_random_uuid(), platform text not null default 'sub2api', event_type text not null,
    session_id uuid references cs_sessions, ticket_id uuid references cs_tickets, source_message_id text,
    callback_target text not null default 'default', payload jsonb not null,
    status text not null default 'pending'
        constraint known_status check (status in ('pending', 'retrying', 'delivered', 'dead_letter')),
    attempt_count integer not null default 0, last_error text, delivered_at timestamptz,
    next_attempt_at timestamptz not null default now(), occurred_at timestamptz not null default now(),
    created_at timestamptz not null default now(), updated_at timestamptz not null default now()
);
create index on cs_platform_event_outbox (status, next_attempt_at);
create table cs_platform_event_delivery_attempts (
    event_id uuid not null references cs_platform_event_outbox, attempt_no integer not null, response_status integer
);
create table cs_platform_event_dead_letters (
    event_id uuid primary key references cs_platform_event_outbox, event_type text not null,
    attempt_count integer not null, final_error text
);
