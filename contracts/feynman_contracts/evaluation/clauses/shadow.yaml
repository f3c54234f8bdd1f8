- id: EV-SHADOW-1
  source: M-AI-05 §5
  level: frozen
  says: >-
    For the same traffic and the same model replies, the unified path answers, writes and calls the model as
    Legacy does, but for the differences that the contract demands.
  ruling: §10.3 forbids running both engines on one request, so each gets the traffic on a database of its own
  advice: >-
    Make the unified path do what Legacy does. A difference that belongs to your own schema goes under
    [[shadow.expected]] in the target file.

- id: EV-SHADOW-2
  source: M-AI-05 §14.2
  level: frozen
  says: Unlike Legacy, the unified path answers a submission with engineMode and lifecycleStatus.
  advice: Add the two optional fields to the unified response.

- id: EV-SHADOW-3
  source: M-AI-05 §9
  level: frozen
  says: Where Legacy stores the job type feynman-evaluation, the unified path stores feynman_evaluation.
  advice: Use the registry key, with an underscore, for new jobs, and leave old rows as they are.

- id: EV-SHADOW-4
  source: M-AI-05 §2
  level: frozen
  says: >-
    Unlike a Legacy job, a unified one has a trigger, a snapshot and an outbox event, and ends with its
    validated output and that output's hash.
  advice: Create the job through the job creation service, and finish it in the projector.

- id: EV-SHADOW-5
  source: M-AI-05 §6
  level: frozen
  says: Unlike Legacy, the unified path records artifacts, and derives the result's id from the job's.
  advice: Write the artifacts and the result `ar_<job id>` in the projector.

- id: EV-SHADOW-6
  source: M-AI-05 §11.2
  level: frozen
  says: >-
    Where Legacy gives a focus item the knowledge base `unknown` and no knowledge item, the unified path
    gives it the real ones.
  advice: Read knowledgeBaseId and knowledgeItemId from the snapshot in the projector.

- id: EV-SHADOW-7
  source: M-AI-05 §11.2
  level: frozen
  says: Where Legacy adds a second focus item for a weakness that recurs, the unified path adds none.
  advice: Look for an item with the same user, title and source before creating one.

- id: EV-SHADOW-8
  source: M-AI-05 §7.2
  level: frozen
  says: >-
    Where Legacy runs a repeated submission again, the unified path answers 200 with the first job, writes
    nothing and calls no model.
  advice: Derive the idempotency key from the submission, and return the job that holds it.

- id: EV-SHADOW-9
  source: M-AI-05 §3.1
  level: convention
  says: >-
    The reference engine's other differences from Legacy are these: reference summaries in the prompt, the
    knowledge item on cards, a receipt for the cards, no task log, reopened focus items, the columns that
    say which engine ran, and what its lists show of all this.
  advice: Keep them, or change the list in the pack's shadow/shadow.yaml.
