# Legacy against unified. docs/shadow.md describes the keys. Places ignore case and underscores, and
# `*job` is both the reference engine's ai_job and the contract's AiAnalysisJob.
old: legacy
new: unified
traffic: corpus.jsonl

until:
  - >-
    select where not exists (select from job where lifecycle_status = 'queued')
    and not exists (select from job where lifecycle_status = 'running')
  - select where not exists (select from job_outbox where not finished)
# Neither path waits on a timer once its job has ended.
quiet_seconds: 0.1
# Two runs can agree on a few milliseconds in every case of a short file.
ignore: [db.*usage_log.latency_ms]

# The first entry that fits a difference claims it. On the corpus, each must occur.
expected:
  - {clause: EV-SHADOW-8, cases: duplicate*, where: response.status, old: 201, new: 200,
     request: POST */feynman, reason: A repeat is answered with 200.}
  - {clause: EV-SHADOW-8, cases: duplicate*, where: response.body.jobId, change: reference, new_status: 200,
     request: POST */feynman, reason: A repeat gets the first job's id.}
  - {clause: EV-SHADOW-8, cases: duplicate*, where: response.body.status, old: queued, new_status: 200,
     request: POST */feynman, reason: A repeat gets the first job's present status.}
  - {clause: EV-SHADOW-8, cases: duplicate*, where: model, change: removed, new_status: 200,
     request: POST */feynman, reason: A repeat is not evaluated again.}
  - {clause: EV-SHADOW-8, cases: duplicate*, where: "db.*:insert", change: removed, new_status: 200,
     request: POST */feynman, reason: A repeat writes nothing.}

  - {clause: EV-SHADOW-2, where: response.body.engineMode, change: added, new: unified,
     reason: A new optional field.}
  - {clause: EV-SHADOW-2, where: response.body.lifecycleStatus, change: added, request: POST */feynman,
     reason: A new optional field.}

  - {clause: EV-SHADOW-3, where: [db.*job.job_type, response.body*.jobType], old: feynman-evaluation,
     new: feynman_evaluation, reason: New jobs carry the registry's key.}

  - {clause: EV-SHADOW-4, where: "db.*job_snapshot:insert", change: added, new_status: 201,
     reason: A job is created with its snapshot.}
  - {clause: EV-SHADOW-4, where: "db.*outbox_event:insert", change: added, new_status: 201,
     reason: A job reaches the queue through the outbox.}
  - {clause: EV-SHADOW-4, where: db.*job.input_schema_version, old: legacy-v1, new: 1.0.0,
     reason: The snapshot has a schema of its own.}
  - {clause: EV-SHADOW-4, where: db.*job.trigger_type, old: null, new: user_api,
     reason: A job says what triggered it.}
  - {clause: EV-SHADOW-4, where: [db.*job.target_type, db.*job.target_id], change: type, old: null,
     reason: A job says what it is about.}
  - {clause: EV-SHADOW-4, where: db.*job.validated_output, old: null, new: {},
     reason: The projector keeps the validated output.}
  - {clause: EV-SHADOW-4, where: db.*job.output_hash, old: null, new: "*",
     reason: The projector keeps the output's hash.}

  - {clause: EV-SHADOW-5, where: "db.*job_artifact:insert", change: added, new_status: 201,
     reason: Legacy creates no artifacts.}
  - {clause: EV-SHADOW-5, where: db.*analysis_result.id, change: format, new: ar_*,
     reason: The result's id is derived from the job's.}

  - {clause: EV-SHADOW-6, cases: with item*, where: db.focus_item.knowledge_base_id, change: value, old: unknown,
     reason: Legacy's base is always `unknown`.}
  - {clause: EV-SHADOW-6, cases: with item*, where: db.focus_item.knowledge_item_id, old: null, new: "*",
     reason: Legacy never sets the item.}

  - {clause: EV-SHADOW-7, cases: "*recurring*", where: "db.focus_item:insert", change: removed,
     reason: A weakness that the learner already has is not stored again.}

  - {clause: EV-SHADOW-9, where: "db.task_log:insert", change: removed,
     reason: Only Legacy's queue service keeps a task log.}
  - {clause: EV-SHADOW-9, where: [db.*job.engine, response.body*.engineMode], old: legacy, new: unified,
     reason: A job says which engine ran it.}
  - {clause: EV-SHADOW-9, where: db.*job.queue_payload, new: null,
     reason: Only a Legacy job keeps its queue payload.}
  - {clause: EV-SHADOW-9, where: "db.review_card_receipt:insert", change: added, new_status: 201,
     reason: A receipt keeps a redelivered event from doubling the cards.}
  - {clause: EV-SHADOW-9, cases: with item*, where: db.review_card.knowledge_item_id, old: null, new: "*",
     reason: §12.3 lets the unified path fill it in.}
  - {clause: EV-SHADOW-9, cases: "*references*", where: "model[].messages[].content", new: "*【参考材料*",
     reason: The snapshot's reference summaries are in the prompt.}
  - {clause: EV-SHADOW-9, cases: with item*recurring*, where: "db.focus_item:update", change: added,
     reason: A weakness that recurs is reopened and gains its knowledge base.}
  - {clause: EV-SHADOW-9, cases: list*, where: "response.body.items[].knowledgeBaseId", old: unknown,
     request: GET /api/focus-items, reason: The list shows the real base.}
  - {clause: EV-SHADOW-9, cases: list*, where: "response.body.items[].knowledgeItemId", old: null, new: "*",
     reason: The lists show the knowledge item.}
  - {clause: EV-SHADOW-9, cases: list*, where: response.body.items, change: removed, request: GET /api/*,
     reason: The lists lack what Legacy duplicates.}
