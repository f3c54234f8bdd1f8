# Faults that show only in some orders of two actors' statements.
- id: claim-without-lock-clause
  fault: D-02
  says: The claim's subquery locks nothing, so two workers take the same event.
  edits:
    - {file: outbox/store.py, old: "            .with_for_update(skip_locked=True)\n", new: ''}
  fails:
    callbacks/races::test_two_workers_claim: [CB-RACE-CLAIM]

- id: claim-without-skip-locked
  fault: D-02
  says: With FOR UPDATE alone, one worker's claim waits for the other's.
  edits:
    - {file: outbox/store.py, old: 'skip_locked=True', new: ''}
  fails:
    callbacks/races::test_two_workers_claim: [CB-RACE-NO-WAIT]
    callbacks/claims::test_a_claim_passes_over_an_event_that_another_holds: [CB-CLAIM-SKIP-LOCKED]

- id: job-check-then-insert
  fault: E3
  says: Creation looks for the key and then inserts, so the slower of two duplicates fails.
  edits:
    - file: jobs/creation.py
      old: "    .on_conflict_do_nothing(index_elements=[job.c.user_id, job.c.idempotency_key])\n"
      new: ''
    - file: jobs/creation.py
      old: '        created = (await'
      new: |2-
                key = {"user_id": values["user_id"], "key": values["idempotency_key"]}
                if (await connection.execute(_FIND_JOB, key)).first():
                    return None
                created = (await
  fails:
    evaluation/races::test_two_identical_submissions: [EV-RACE-1]

- id: no-advisory-lock
  fault: E9
  says: Two projectors of one user both find no focus item, and both create it.
  edits:
    - {file: evaluation/projector.py, old: 'await tx.execute(_LOCK_USER, {"user_id": attempt.user_id})', new: pass}
  fails:
    evaluation/races::test_two_projectors_of_one_user: [EV-RACE-2]

- id: projector-without-job-lock
  fault: E12
  says: The projector reads the job's state without locking it, so a cancel can come in between.
  edits:
    - {file: jobs/store.py, old: '.where(_HELD).with_for_update(key_share=True)', new: '.where(_HELD)'}
  fails:
    evaluation/races::test_a_cancel_against_the_projector: [EV-RACE-3]

- id: job-check-then-lock
  fault: E11
  says: A worker reads that the job is queued and then takes it, as does another.
  edits:
    - {file: jobs/store.py, old: '.where(_THIS_JOB, job.c.lifecycle_status == State.QUEUED.value)', new: '.where(_THIS_JOB)'}
    - file: jobs/store.py
      old: '    row = (await db.execute(_LOCK, '
      new: |2-
            state = await db.execute(select(job.c.lifecycle_status).where(_THIS_JOB), {"job": job_id})
            if state.scalar() != State.QUEUED:
                return None
            row = (await db.execute(_LOCK,
  fails:
    evaluation/races::test_two_deliveries_of_one_job: [EV-RACE-4]

- id: message-check-then-insert
  fault: D-03
  says: The webhook looks for a duplicate before it takes the conversation's lock.
  edits:
    - file: callbacks/dialog.py
      old: '    first_turn = '
      new: |2-
            if known := (await connection.execute(_RECALL, sender | {"message_id": message.message_id})).first():
                return Receipt(*known)
            first_turn =
    - {file: callbacks/dialog.py, old: "        await connection.rollback()  # a duplicate is no turn\n        return first", new: '        pass'}
  fails:
    callbacks/races::test_one_message_twice: [CB-RACE-DUPLICATE]
    callbacks/duplicates::test_simultaneous_duplicates_are_one_message: [CB-DEDUP-ONCE]

- id: turn-read-then-written
  fault: D-03
  says: The count of turns is read, raised and written back, so one of two is lost.
  edits:
    - {file: callbacks/dialog.py, old: 'conversation.c.turn_count + 1', new: '_new_conversation.excluded.turn_count'}
    - file: callbacks/dialog.py
      old: '    # This locks the conversation'
      new: |2-
            turns = select(conversation.c.turn_count).filter_by(**sender)
            first_turn["turn_count"] += await connection.scalar(turns) or 0
            # This locks the conversation
  fails:
    callbacks/races::test_two_first_messages: [CB-RACE-CONVERSATION]

- id: handover-without-lock
  fault: C3
  says: A write-back does not lock the conversation, so it can miss the event that waits behind it.
  edits:
    - {file: callbacks/ordering.py, old: 'await connection.execute(_LOCK_CONVERSATIONS, {"events": events}, prepare=False)', new: pass}
  fails:
    callbacks/races::test_a_message_against_the_write_back_before_it: [CB-RACE-HANDOVER, FAULT-STUCK]
  waits_for: never finished
