- id: EV-CRASH-1
  source: M-AI-05 §2
  level: frozen
  says: Whatever fails and wherever, a unified job, its snapshot and its outbox row are stored together or not at all.
  advice: Write the three rows in one transaction.
- id: EV-CRASH-2
  source: M-AI-05 §13.1, §13.2
  level: frozen
  says: >-
    Whatever fails and wherever, a job's result, focus items, artifacts and success are stored together or not
    at all.
  covers: [§11.2 atomicity]
  advice: Make every write of the projector in one transaction, and let any error roll it back.
- id: EV-CRASH-3
  source: M-AI-05 §2, §7.2
  level: safety
  says: >-
    After any one fault in submitting, dispatching or running it, a submission that is repeated until it is
    answered ends as one job, which succeeds with one set of products.
  ruling: "E11: a job has a lease, and a rescuer takes up what a worker or the queue has lost"
  advice: >-
    Mark an outbox row as sent only after the queue has it, requeue jobs whose lease has run out, and treat a
    failed commit as one that may have happened.
- id: EV-CRASH-4
  source: M-AI-05 §12.2
  level: convention
  says: After any one fault, an evaluation's review cards are made exactly once, and never in part.
  ruling: "E13: the completion event is an outbox row, and a receipt is stored with the cards"
  advice: Write the event in the projector's transaction, and the receipt in that of the cards.
- id: EV-CRASH-5
  source: M-AI-05 §13.2
  level: frozen
  says: A projector that runs again for a job with artifacts keeps them, adds nothing, and lets the job succeed.
  covers: [§13.2 projector run again]
  advice: Look for the job's artifacts first, under the job's lock, and return them if there are any.

- id: EV-RACE-1
  source: M-AI-05 §7.2
  level: frozen
  says: In every order of their statements, two identical submissions get 201 and 200 with one job.
  ruling: "E3: the loser of the race gets the winner's job, not an error"
  advice: Insert with ON CONFLICT DO NOTHING, and then read the existing job in a statement of its own.
- id: EV-RACE-2
  source: M-AI-05 §11.2
  level: frozen
  says: In every order, two of a user's jobs with the same weaknesses both succeed and share their focus items.
  ruling: "E9: one user's projectors take turns, since Legacy's duplicates rule out a unique index"
  advice: Take an advisory transaction lock on the user, in a statement before the one that looks for the items.
- id: EV-RACE-3
  source: M-AI-05 §8.2, §13.1
  level: safety
  says: >-
    In every order of a cancel and the projector, either the cancel is acknowledged and the job has no
    products, or it is refused and the job has them all.
  ruling: "E12: the projector first locks the job on its state and fence"
  advice: Begin the projector's transaction by locking the job while it is running, and cancel only unfinished jobs.
- id: EV-RACE-4
  source: M-AI-05 §2, §7.2
  level: frozen
  says: In every order, two deliveries of one job lead to one attempt, one model call and one set of products.
  advice: Move the job from queued to running in one guarded UPDATE, and stop if it changes no row.
