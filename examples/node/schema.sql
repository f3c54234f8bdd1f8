-- The names are those that Prisma would make of the models in M-AI-05.
create table "KnowledgeItem" (
    id text primary key, "userId" text not null, "knowledgeBaseId" text not null,
    title text not null, content text not null
);
create table "ReferenceMaterial" (
    id text primary key, "knowledgeItemId" text not null references "KnowledgeItem",
    title text not null, summary text not null, content text
);
create table "AiAnalysisJob" (
    id text primary key, "userId" text not null, "idempotencyKey" text not null, "requestHash" text not null,
    "jobType" text not null default 'feynman_evaluation', "queueName" text not null default 'ai-interactive',
    "inputSchemaVersion" text not null default '1.0.0', "triggerType" text not null default 'user_api',
    "targetType" text not null default 'knowledge_item', "targetId" text,
    "lifecycleStatus" text not null default 'queued',
    status text generated always as (case "lifecycleStatus"
        when 'queued' then 'pending' when 'running' then 'processing' when 'succeeded' then 'completed'
        else 'failed' end) stored,
    "attemptCount" integer not null default 0, "validatedOutput" jsonb, "outputHash" text, "errorMessage" text,
    "queuedAt" timestamptz not null default now(), "startedAt" timestamptz, "finishedAt" timestamptz,
    unique ("userId", "idempotencyKey")
);
create table "AiJobSnapshot" (
    "jobId" text primary key references "AiAnalysisJob", "snapshotContent" jsonb not null, "contentHash" text not null
);
create table "OutboxEvent" (
    id bigint generated always as identity primary key, "eventType" text not null, payload jsonb not null,
    "availableAt" timestamptz not null default now(), "processedAt" timestamptz
);
create index on "OutboxEvent" ("availableAt") where "processedAt" is null;
create table "AiAnalysisResult" (
    id text primary key, "userId" text not null, "jobId" text not null unique references "AiAnalysisJob",
    summary text not null, "masteryScore" integer not null, strengths jsonb not null, weaknesses jsonb not null,
    suggestions jsonb not null, "rawResult" jsonb not null
);
create table "FocusItem" (
    id text primary key default gen_random_uuid(), "userId" text not null, title text not null,
    reason text not null default '', suggestion text not null default '', priority text not null default 'normal',
    status text not null default 'open', source text not null default 'ai-analysis',
    "knowledgeBaseId" text not null, "knowledgeItemId" text, unique ("userId", title, source)
);
create table "AiJobArtifact" (
    "jobId" text not null references "AiAnalysisJob", "artifactType" text not null, "artifactId" text not null,
    primary key ("jobId", "artifactType", "artifactId")
);
create table "UsageLog" ("userId" text not null, feature text not null, "promptTokens" integer, "completionTokens" integer);
