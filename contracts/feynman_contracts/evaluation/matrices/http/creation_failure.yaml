# M-AI-05 §14.3: the relation that refuses its writes while a job is created.
- {id: snapshot, refuses: snapshot}
- {id: outbox, refuses: job_outbox}
