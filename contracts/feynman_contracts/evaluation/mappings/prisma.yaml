# The tables as Prisma creates them from the model and field names in M-AI-05. Choose it with
# `mapping = "prisma"` under [packs.evaluation], and override any relation under [relations].
# The contract does not name the tables of usage_log, task_log, knowledge_item and reference_material,
# nor their columns; those four follow its style.
job: >-
  select id, "userId" as user_id, "jobType" as job_type, status::text, "lifecycleStatus"::text as lifecycle_status,
    "queueName" as queue_name, "inputSchemaVersion" as input_schema_version, "triggerType" as trigger_type,
    "targetType" as target_type, "targetId" as target_id, "idempotencyKey" as idempotency_key,
    "attemptCount" as attempt_count, "validatedOutput" as validated_output, "outputHash" as output_hash,
    "errorMessage" as error_message, "queuedAt" as queued_at, "startedAt" as started_at,
    "finishedAt" as finished_at
  from "AiAnalysisJob"
snapshot: >-
  select "jobId" as job_id, "snapshotContent" as content, "contentHash" as content_hash from "AiJobSnapshot"
job_outbox: >-
  select payload ->> 'jobId' as job_id, "eventType" as event_type, payload from "OutboxEvent"
result: >-
  select id, "userId" as user_id, "jobId" as job_id, summary, "masteryScore" as mastery_score, strengths,
    weaknesses, suggestions, "rawResult" as raw_result
  from "AiAnalysisResult"
focus_item: >-
  select id, "userId" as user_id, title, reason, suggestion, priority, status, source,
    "knowledgeBaseId" as knowledge_base_id, "knowledgeItemId" as knowledge_item_id
  from "FocusItem"
review_card: >-
  select id, "userId" as user_id, "frontText" as front_text, "backText" as back_text, difficulty, status,
    "intervalDays" as interval_days, "easeFactor" as ease_factor, "repetitionCount" as repetition_count,
    "lapseCount" as lapse_count, "scheduleState" as schedule_state, "nextReviewAt" as next_review_at,
    "knowledgeItemId" as knowledge_item_id
  from "ReviewCard"
artifact: >-
  select "jobId" as job_id, "artifactType" as artifact_type, "artifactId" as artifact_id from "AiJobArtifact"
usage_log: >-
  select "userId" as user_id, feature, "promptTokens" as prompt_tokens, "completionTokens" as completion_tokens
  from "UsageLog"
task_log: >-
  select "jobId" as job_id, status from "TaskLog"
knowledge_item: >-
  select id, "userId" as user_id, "knowledgeBaseId" as knowledge_base_id, title, content from "KnowledgeItem"
reference_material: >-
  select id, "knowledgeItemId" as knowledge_item_id, title, summary, content from "ReferenceMaterial"
