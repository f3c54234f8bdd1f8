# M-AI-05 §1, §2 and §9: the row of a new job.
- id: unified
  clause: EV-JOB-1
  values: {job_type: feynman_evaluation, trigger_type: user_api, target_type: knowledge_item, target_id: $item}
- id: legacy
  clause: EV-LEGACY-1
  engine: legacy
  values: {job_type: feynman-evaluation, queue_name: ai-interactive, input_schema_version: legacy-v1}
