# A job's message, its states, and its life after a worker or the queue has failed it.
- id: input-in-the-message
  fault: M-AI-05 §2
  says: The outbox row and the queue carry the learner's text.
  edits:
    - {file: jobs/creation.py, old: '{"jobId": job_id}', new: '{"jobId": job_id, **snapshot}'}
  fails:
    evaluation/states::test_a_job_comes_with_its_snapshot_and_its_outbox_row: [EV-JOB-1]
    evaluation/states::test_a_job_travels_in_one_queue_with_this_payload[unified]: [EV-JOB-2]

- id: status-lags-behind
  fault: M-AI-05 §8.2
  says: The status column stays `pending` until a job succeeds or fails.
  edits:
    - {file: jobs/states.py, old: 'RUNNING: "processing"', new: 'RUNNING: "pending"'}
    - {file: jobs/states.py, old: 'CANCELLED: "failed"', new: 'CANCELLED: "pending"'}
  fails:
    evaluation/states::test_a_state_is_stored_and_shown_in_legacys_words[running]: [EV-STATE-1]
    evaluation/states::test_a_state_is_stored_and_shown_in_legacys_words[cancelled]: [EV-STATE-2]
    evaluation/states::test_a_state_is_stored_and_shown_in_legacys_words[legacy running]: [EV-LEGACY-2]

- id: cancel-is-overwritten
  fault: E12
  says: An attempt's writes do not ask whether the job is still running.
  edits:
    - {file: jobs/store.py, old: '_THIS_JOB & _RUNNING & ', new: '_THIS_JOB & '}
  fails:
    evaluation/states::test_an_acknowledged_cancel_wins_over_a_late_answer: [EV-STATE-3]

- id: cancelled-in-the-queue
  fault: E12
  says: A job that was cancelled while it was queued is run when its message arrives.
  edits:
    - file: jobs/store.py
      old: 'job.c.lifecycle_status == State.QUEUED.value)'
      new: 'job.c.lifecycle_status.in_(["queued", "cancelled"]))'
  fails:
    evaluation/states::test_a_job_that_is_cancelled_while_queued_never_runs: [EV-STATE-3]

- id: retry-without-attempts
  fault: E17
  says: A retried job keeps its spent attempts.
  edits:
    - {file: jobs/store.py, old: "    attempt_count=0,\n", new: ''}
  fails:
    evaluation/states::test_a_retry_runs_the_same_job_with_fresh_attempts: [EV-STATE-5]

- id: running-for-ever
  fault: E11
  says: Nobody takes over the job of a worker that died.
  edits:
    - {file: jobs/rescuer.py, old: 'while await self._requeue_expired() == _PAGE:', new: 'while False:'}
  fails:
    evaluation/recovery::test_a_job_is_finished_once_after_its_worker_is_killed: [EV-RECOVER-1]
  waits_for: a job to finish

- id: lost-by-the-queue
  fault: E11
  says: Nobody sends a job again when the queue has lost it.
  edits:
    - {file: jobs/rescuer.py, old: 'await self._resend_lost(job_type)', new: pass}
  fails:
    evaluation/recovery::test_a_job_that_the_queue_lost_is_run: [EV-RECOVER-4]
  waits_for: a job to finish

- id: deaths-are-free
  fault: E11
  says: A job that kills its workers never runs out of attempts.
  edits:
    - {file: jobs/runner.py, old: 'or attempt.attempt_count >= ', new: 'or not at_once and attempt.attempt_count >= '}
  fails:
    evaluation/recovery::test_a_job_that_kills_its_workers_fails_after_three_attempts: [EV-RECOVER-2]

- id: job-without-a-fence
  fault: E11
  says: Any attempt may write to a running job, also one that has lost it.
  edits:
    - {file: jobs/store.py, old: 'job.c.fence == bindparam', new: 'job.c.fence >= bindparam'}
  fails:
    evaluation/recovery::test_a_stalled_worker_changes_nothing_when_it_wakes: [EV-RECOVER-3]
