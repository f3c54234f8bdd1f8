# The entry point, and when two requests are one submission.
- id: pending-instead-of-queued
  fault: M-AI-05 §14
  says: A new job is reported in the word of its status column.
  edits:
    - {file: http/evaluations.py, old: '"queued" if created.lifecycle_status == State.QUEUED else ', new: ''}
    - {file: http/bodies.py, old: 'Literal["queued", ', new: 'Literal["pending", '}
  fails:
    evaluation/http::test_a_valid_submission_is_queued[the required fields]: [EV-HTTP-1]

- id: framework-validation-status
  fault: M-AI-05 §14.3
  says: A missing field gets the framework's 422.
  edits:
    - {file: http/errors.py, old: 'error_response(400, ', new: 'error_response(422, '}
  fails:
    evaluation/http::test_bad_input_is_refused_and_writes_nothing[no title]: [EV-HTTP-2]

- id: undecodable-body
  fault: M-AI-05 §14.3
  says: A body that is not UTF-8 is an unhandled error.
  edits:
    - {file: http/signed_in.py, old: 'except UnicodeDecodeError:', new: 'except UnicodeEncodeError:'}
  fails:
    evaluation/http::test_bad_input_is_refused_and_writes_nothing[not UTF-8]: [EV-HTTP-6]

- id: signature-unverified
  fault: M-AI-05 §14.3
  says: A token's signature is not verified.
  edits:
    - {file: http/auth.py, old: '"verify_iat": False', new: '"verify_signature": False'}
  fails:
    evaluation/http::test_a_request_without_a_valid_token_gets_401[a wrong signature]: [EV-HTTP-3]

- id: nul-in-a-request
  fault: E14
  says: U+0000 in a request is left for PostgreSQL to refuse.
  edits:
    - {file: http/bodies.py, old: 'if not is_storable(text):', new: 'if False:'}
  fails:
    evaluation/http::test_bad_input_is_refused_and_writes_nothing[U+0000 in sessionId]: [EV-HTTP-5]

- id: reads-without-owner
  fault: E1
  says: Anyone who knows a job's id can read it and cancel it.
  edits:
    - file: http/evaluations.py
      old: ' or not (found.user_id == caller.user_id or (or_admin and caller.is_admin))'
      new: ''
  fails:
    evaluation/http::test_another_users_job_looks_like_an_unknown_one[result]: [EV-HTTP-8]
    evaluation/states::test_a_stranger_cannot_cancel: [EV-STATE-3]

- id: key-without-user
  fault: E1
  says: A key is unique among all users, so the second one is handed the first one's job.
  edits:
    - file: db/migrations/versions/0001_evaluations.py
      old: 'UniqueConstraint("user_id", "idempotency_key",'
      new: 'UniqueConstraint("idempotency_key",'
    - {file: jobs/creation.py, old: '[job.c.user_id, job.c.idempotency_key]', new: '[job.c.idempotency_key]'}
    - {file: jobs/creation.py, old: 'job.c.user_id == bindparam("user_id"), ', new: ''}
    - {file: evaluation/submission.py, old: "                self.user_id,\n", new: ''}
  fails:
    evaluation/idempotency::test_a_second_request_is[another user with the same submissionId]: [EV-IDEM-3]

- id: random-key
  fault: E2
  says: A submission without an id gets a random one.
  edits:
    - file: evaluation/submission.py
      old: 'from functools import cached_property'
      new: "from functools import cached_property\nfrom uuid import uuid4"
    - {file: evaluation/submission.py, old: "                _KEY_VERSION,\n", new: "                str(uuid4()),\n"}
  fails:
    evaluation/idempotency::test_a_second_request_is[no identifier at all]: [EV-IDEM-1]
    evaluation/idempotency::test_simultaneous_duplicates_make_one_job[with a derived key]: [EV-IDEM-4]
    evaluation/idempotency::test_a_derived_key_is_stable_and_holds_no_text: [EV-IDEM-5]

- id: key-of-a-prefix
  fault: E2
  says: Only the beginning of the explanation is hashed.
  edits:
    - {file: evaluation/submission.py, old: 'self.explanation,', new: 'self.explanation[:1000],'}
  fails:
    evaluation/idempotency::test_a_second_request_is[a long explanation with a new ending]: [EV-IDEM-2]

- id: key-of-session-and-answer
  fault: E2
  says: An edited answer gets the job of its old text.
  edits:
    - {file: evaluation/submission.py, old: 'self.explanation,', new: 'self.answer_id or self.explanation,'}
  fails:
    evaluation/idempotency::test_a_second_request_is[an edit under the same session and answer]: [EV-IDEM-2]

- id: duplicate-always-queued
  fault: E3
  says: A duplicate is told `queued` even when its job has finished.
  edits:
    - {file: http/evaluations.py, old: ' if created.lifecycle_status == State.QUEUED else created.status', new: ''}
  fails:
    evaluation/states::test_a_state_is_stored_and_shown_in_legacys_words[succeeded]: [EV-STATE-1]
