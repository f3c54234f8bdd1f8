# M-AI-05 §1 and §2: the queue that holds a running job, and its whole payload.
- {id: unified, clause: EV-JOB-2, queue: ai-interactive, payload: {jobId: $job}}
- id: legacy
  clause: EV-LEGACY-1
  engine: legacy
  queue: ai-analysis
  payload: {jobId: $job, userId: $user, type: feynman-evaluation, knowledgeItemTitle: $title,
    knowledgeItemContent: $content, userExplanation: $explanation}
