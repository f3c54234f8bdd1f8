# What a job remembers of its input, and what nothing may hold.
- id: time-is-hashed
  fault: E4
  says: The hash covers createdAt, so equal input hashes differently a second later.
  edits:
    - {file: evaluation/snapshot.py, old: ' if name != "createdAt"', new: ''}
  fails:
    evaluation/snapshot::test_the_hash_follows_the_input_alone[another second]: [EV-SNAP-3]
    evaluation/snapshot::test_the_hashes_are_those_of_the_canonical_text: [EV-SNAP-4]

- id: pythons-trim
  fault: E5
  says: Text is trimmed as Python does it, not as JavaScript does.
  edits:
    - {file: text.py, old: 'text.strip(WHITESPACE)', new: 'text.strip()'}
  fails:
    evaluation/snapshot::test_the_hash_follows_the_input_alone[padded texts]: [EV-SNAP-3]

- id: anyones-item
  fault: E7
  says: An item is matched by its text whoever owns it, and brings its owner's reference material.
  edits:
    - {file: evaluation/knowledge.py, old: '.where(_item.user_id == bindparam("user_id"))', new: ''}
  fails:
    evaluation/snapshot::test_a_submission_is_about_the_callers_own_item[only another user's item matches]: [EV-SNAP-5]
    evaluation/snapshot::test_naming_another_users_item_is_like_naming_none: [EV-SNAP-5]

- id: lesson-is-redacted
  fault: E19
  says: Redaction by pattern rewrites a lesson about passwords.
  edits:
    - file: evaluation/snapshot.py
      old: 'submission.explanation,'
      new: 'submission.explanation.replace("password=", "[redacted]"),'
  fails:
    evaluation/snapshot::test_the_learners_text_is_not_redacted: [EV-SNAP-1]

- id: whole-reference-in-snapshot
  fault: E19
  says: The snapshot holds each reference's full text.
  edits:
    - file: evaluation/knowledge.py
      old: ', _material.summary'
      new: ", _material.summary, text(\"'content'\"), _material.content"
  fails:
    evaluation/snapshot::test_a_snapshot_does_not_hold[full text of a reference]: [EV-SNAP-2]

- id: token-in-the-log
  fault: E19
  says: A refused request is logged with its headers.
  edits:
    - {file: http/envelope.py, old: 'route=route, ', new: 'route=route, headers=str(scope["headers"]), '}
  fails:
    evaluation/secrets::test_no_credential_is_stored_logged_or_returned[jwt]: [EV-SECRET-1]
    evaluation/secrets::test_legacy_keeps_the_token_out_of_its_payload: [EV-LEGACY-6]

- id: providers-error-is-stored
  fault: E19
  says: The provider's error, which quotes the key, becomes the job's error message.
  edits:
    - file: llm/provider.py
      old: 'raise _refusal(response)'
      new: 'raise ModelError("model_refused", (await response.aread()).decode(), retryable=False)'
  fails:
    evaluation/secrets::test_no_credential_is_stored_logged_or_returned[model key]: [EV-SECRET-1]

- id: references-read-live
  fault: M-AI-05 §3.1
  says: Each attempt reads the reference material again instead of using the snapshot.
  edits:
    - file: evaluation/executor.py
      old: 'from feynman_engine.evaluation.output '
      new: "from feynman_engine.evaluation.knowledge import ITEMS\nfrom feynman_engine.evaluation.output "
    - file: evaluation/executor.py
      old: 'snapshot["referenceMaterials"]'
      new: '(await self._db.execute(ITEMS)).one().reference_materials'
  fails:
    evaluation/snapshot::test_every_attempt_is_made_from_the_snapshot: [EV-SNAP-6]

- id: newest-prompt
  fault: E20
  says: A job runs with the build's prompt, whatever version its snapshot pins.
  edits:
    - {file: evaluation/executor.py, old: 'snapshot["promptVersion"]', new: '"1.0.0"'}
  fails:
    evaluation/snapshot::test_the_snapshots_prompt_version_is_used: [EV-SNAP-7]
