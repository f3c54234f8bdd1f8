name: evaluation
title: Feynman evaluation jobs (M-AI-05)

# The default SELECTs read the reference engine's tables. A clause that needs a relation or a column
# which the target lacks is not checked. Keep each SELECT to one table: a few clauses write through it.
relations:
  job:
    columns: [id, user_id, job_type, status, lifecycle_status, queue_name, input_schema_version, trigger_type,
      target_type, target_id, idempotency_key, attempt_count, validated_output, output_hash, error_message,
      queued_at, started_at, finished_at, lease_expires_at, fence]
    select: select * from ai_job
    optional: [lease_expires_at, fence]
  snapshot:
    columns: [job_id, content, content_hash]
    select: select * from ai_job_snapshot
  job_outbox:
    columns: [job_id, event_type, payload, status, finished]
    select: select *, status in ('delivered', 'dead_letter') as finished from outbox_event
    optional: [status, finished]
  queue_message:
    columns: [queue_name, payload]
    select: select queue as queue_name, data as payload from bullmq.job
    optional: true
  result:
    columns: [id, user_id, job_id, summary, mastery_score, strengths, weaknesses, suggestions, raw_result]
    select: select * from analysis_result
  focus_item:
    columns: [id, user_id, title, reason, suggestion, priority, status, source, knowledge_base_id,
      knowledge_item_id]
    select: select * from focus_item
  review_card:
    columns: [id, user_id, front_text, back_text, difficulty, status, interval_days, ease_factor,
      repetition_count, lapse_count, schedule_state, next_review_at, knowledge_item_id]
    select: select * from review_card
    optional: true
  artifact:
    columns: [job_id, artifact_type, artifact_id]
    select: select * from ai_job_artifact
  usage_log:
    columns: [user_id, feature, prompt_tokens, completion_tokens, model]
    select: select * from usage_log
    optional: [model]
  task_log:
    columns: [job_id, status]
    select: select * from task_log
    optional: true
  knowledge_item:
    columns: [id, user_id, knowledge_base_id, title, content]
    select: select * from knowledge_item
  reference_material:
    columns: [id, knowledge_item_id, title, summary, content]
    select: select * from reference_material

options:
  legacy:
    says: Whether the service still has its Legacy path and the switch between the two.
    default: true
  review_cards:
    says: Whether the service makes review cards.
    default: true
  mode_variable:
    says: The environment variable that holds legacy, allowlist or unified.
    default: FEYNMAN_ENGINE_MODE
  allowlist_variable:
    says: The environment variable that lists the unified users, separated by commas.
    default: FEYNMAN_UNIFIED_USERS
  legacy_backoff_seconds:
    says: The pause before a Legacy job's second attempt, as the target configures it. The next one is twice as long.
    default: 1
  cancel_path:
    says: The path to which the owner POSTs to cancel a job, with $id for the job's id.
    default: /api/ai-analysis/$id/cancel
  primary_models:
    says: The model names of the primary tier.
    default: [deepseek-v4-pro]
  cheap_models:
    says: The model names of the cheap tier.
    default: [deepseek-v4-flash, deepseek-flash]
  insert_knowledge_item:
    says: The SQL that adds a knowledge item. Set it when the table has more required columns.
    default: >-
      insert into knowledge_item (id, user_id, knowledge_base_id, title, content)
      values (%(id)s, %(user_id)s, %(knowledge_base_id)s, %(title)s, %(content)s)
  insert_reference_material:
    says: The SQL that adds reference material to a knowledge item.
    default: >-
      insert into reference_material (id, knowledge_item_id, title, summary, content)
      values (%(id)s, %(knowledge_item_id)s, %(title)s, %(summary)s, %(content)s)
  heartbeat_sql:
    says: A pattern for the SQL that renews leases and locks. It runs only when a job is slow, so it is no step.
    default: 'SET locked_until_ms|unnest\(\?::TEXT\[\], \?::INTEGER\[\]\)|SET updated_at=now\(\) WHERE'
  queue_sql:
    says: A pattern for the queue's own SQL. Sweeps break it like any other, but races do not order it.
    default: '\b(add_job|move_to_\w+|move_stalled\w+|next_delay|next_signal)\(|\bqueue = \?'

# Judged after each fault, and at every commit of a recovery or a race.
rules:
  - id: EV-CRASH-1
    says: A unified job has its snapshot and its outbox row
    never: >-
      select id as job from job where job_type = 'feynman_evaluation'
      and not (id in (select job_id from snapshot) and id in (select job_id from job_outbox))
  - id: EV-CRASH-2
    says: A job has a result if it has succeeded, and only then
    never: >-
      select job.id as job, lifecycle_status, result.id as result
      from job left join result on job_id = job.id
      where (lifecycle_status = 'succeeded') <> (result.id is not null)
  - id: EV-CRASH-2
    says: A user has a focus item for each weakness in their results, and for nothing else
    never: >-
      select user_id, title, item.title is not null as has_focus_item
      from (select user_id, jsonb_array_elements_text(weaknesses::jsonb) as title from result) as weakness
      full join focus_item as item using (user_id, title)
      where weakness.title is null or item.title is null
  - id: EV-CRASH-2
    says: A unified job has all its artifacts, its output and its hash if it has succeeded, and otherwise none
    never: >-
      select id as job, lifecycle_status, coalesce(artifacts, 0) as artifacts, output_hash from job
      left join (select job_id as id, count(*) as artifacts from artifact group by job_id) as counted using (id)
      where job_type = 'feynman_evaluation' and case lifecycle_status
        when 'succeeded' then (artifacts = 1 + jsonb_array_length(validated_output::jsonb -> 'weaknesses')
          and output_hash is not null and finished_at is not null) is not true
        else artifacts > 0 or output_hash is not null end
  - id: EV-CRASH-4
    says: An evaluation's cards are stored together
    never: select user_id, count(*) as cards from review_card group by user_id having count(*) % 2 = 1

model_replies:
  - when: frontText
    content:
      cards:
        - {frontText: 光合作用释放什么气体？, backText: 氧气。它来自被分解的水。, difficulty: easy}
        - {frontText: 光合作用的能量从哪里来？, backText: 阳光。, difficulty: normal}
        - {frontText: 糖里的碳从哪里来？, backText: 空气中的二氧化碳。, difficulty: hard}
  - content:
      score: 78
      clarityLevel: mostly_clear
      summary: 用厨房做类比，讲清了原料和能量的来源，但没有讲产物。
      strengths: [类比贴近生活]
      weaknesses: [没有提到氧气, 没有说明糖的去向]
      blindSpots: [植物也进行呼吸作用]
      suggestions: [补一句产物去了哪里]
      isBeginnerFriendly: true
      analogyQuality: good
      jargonUsage: minimal

# What a recovery leaves behind. Every try at a model call has a usage row.
bookkeeping:
  [ai_job.attempt_count, ai_job.fence, outbox_event.attempt_count, outbox_event.last_error, usage_log]

calls: [model]

examples:
  - says: Submit an explanation
    request:
      method: POST
      path: /api/ai-analysis/feynman
      user: learner
      json:
        knowledgeItemTitle: 光合作用
        knowledgeItemContent: 植物利用光能，把二氧化碳和水变成糖和氧气。
        userExplanation: 叶子像厨房，阳光是炉火，把空气和水做成糖。
  - says: List your jobs. Add /JOB_ID to the path for one job with its evaluation
    request: {path: /api/ai-analysis, user: learner}
  - says: See the review cards that it led to
    request: {path: /api/review-cards, user: learner}

uncovered:
  - source: M-AI-05 §5
    row: ReviewLog
    reason: It is written when a learner reviews a card, which the contract places outside this path.
  - source: M-AI-05 §5
    row: Learning statistics
    reason: The contract gives no count for them and places them outside this path.
  - source: M-AI-05 §5
    row: Notification
    reason: >-
      The contract names no table or channel in which one could appear. The shadow comparison reads every
      table and callback, so it shows a notification that only one path sends.
  - source: M-AI-05 §9
    row: AiAnalysisWorker.process()
    reason: It names a branch of the source. What the branch does is checked by the EV-LEGACY clauses.
  - source: M-AI-05 §10.1
    row: FeatureFlagService
    reason: It is offered as an alternative to the environment variable, with no interface to drive.
  - source: M-AI-05 §11.2
    row: No redesign
    reason: It limits the scope of the work. EV-FOCUS-1 holds reason and suggestion empty.
  - source: M-AI-05 §12.2
    row: Option B
    reason: The contract rejects it in favour of option A.

blind_spots:
  - The model is scripted, so nothing here says how good a real model's evaluations are.
  - No call is held for 180 seconds. The deadline is reached at a shortened setting, and its default is inferred.
  - Secrets are searched for as text and as hex. One that is stored encrypted or in another encoding is not found.
