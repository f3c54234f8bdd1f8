# Faults that show only when a write fails or a process dies.
- id: job-commits-alone
  fault: M-AI-05 §2
  says: The job is committed before its snapshot and its outbox row.
  edits:
    - {file: jobs/creation.py, old: '        stored = ', new: "        await connection.driver.commit()\n        stored = "}
  fails:
    evaluation/crashes::test_an_evaluation_survives_a_fault_at_any_write[error,lost-ack]: [EV-CRASH-1, EV-CRASH-3]

- id: result-commits-alone
  fault: M-AI-05 §13.1
  says: The projector commits the result before the rest.
  edits:
    - file: evaluation/projector.py
      old: '            focus_ids = await'
      new: "            await tx.driver.commit()\n            focus_ids = await"
  fails:
    evaluation/crashes::test_an_evaluation_survives_a_fault_at_any_write[error,lost-ack]: [EV-CRASH-2]
    evaluation/effects::test_a_refused_write_leaves_no_product[artifact]: [EV-EFFECT-2]

- id: events-in-a-second-transaction
  fault: C5
  says: As in D-03, the dialogue commits before its events, and the retry is taken for a duplicate.
  edits:
    - {file: callbacks/dialog.py, old: '    await ordering.append(', new: "    await connection.driver.commit()\n    await ordering.append("}
  fails:
    callbacks/crashes::test_a_webhook_survives_a_fault_at_any_write[error]: [CB-CRASH-HEALS, CB-CRASH-ATOMIC]
    callbacks/duplicates::test_a_failed_write_is_answered_500_and_healed_by_the_retry[first-event]: [CB-DEDUP-HEALS]

- id: failed-events-are-swallowed
  fault: D-03
  says: A failure to store the events is ignored, so the webhook commits nothing and answers 200.
  edits:
    - file: callbacks/ordering.py
      old: '    await connection.execute(_APPEND, '
      new: |2-
            from contextlib import suppress
            with suppress(Exception):
                await connection.execute(_APPEND,
  fails:
    callbacks/crashes::test_a_webhook_survives_a_fault_at_any_write[error]: [FAULT-COMMIT, CB-CRASH-HEALS]

- id: at-most-once
  fault: C8
  says: The claim of a worker that died is taken for a delivery, so that nothing is ever sent twice.
  edits:
    - {file: outbox/policy.py, old: 'if outcome.error is None:', new: 'if outcome.error is None or outcome is EXPIRED:'}
  fails:
    callbacks/crashes::test_a_webhook_survives_a_fault_at_any_write[kill]: [CB-CRASH-DELIVERS]
