# The switch between the engines, the way back, and Legacy as the control.
- id: repeat-enters-legacy
  fault: E6
  says: After a rollback, a submission that unified has taken is run by Legacy as well.
  edits:
    - {file: evaluation/router.py, old: 'if first.engine == EngineMode.UNIFIED:', new: 'if False:'}
  fails:
    evaluation/idempotency::test_a_repeat_of_a_unified_job_does_not_enter_legacy: [EV-IDEM-6]
    evaluation/migration::test_the_rollback_drill: [EV-ROLLBACK-1]

- id: failed-job-enters-legacy
  fault: E6
  says: After a rollback, a repeat of a unified job that failed or was cancelled is run by Legacy.
  edits:
    - file: evaluation/router.py
      old: 'if first.engine == EngineMode.UNIFIED:'
      new: 'if first.engine == EngineMode.UNIFIED and first.status != "failed":'
  fails:
    evaluation/idempotency::test_a_repeat_after_a_switch_finds_a_job_that_is[failed at once]: [EV-IDEM-6]
    evaluation/idempotency::test_a_repeat_after_a_switch_finds_a_job_that_is[cancelled]: [EV-ROLLBACK-2]

- id: list-outranks-the-mode
  fault: E18
  says: A listed user stays on unified when the mode is rolled back to `legacy`.
  edits:
    - {file: evaluation/router.py, old: 'if mode is EngineMode.ALLOWLIST:', new: 'if mode is not EngineMode.UNIFIED:'}
  fails:
    evaluation/migration::test_legacy_mode_overrides_the_allow_list: [EV-ROUTE-1]

- id: unified-by-default
  fault: E18
  says: A deploy that sets no mode switches everyone to unified.
  edits:
    - {file: settings.py, old: 'EngineMode | None = None', new: 'EngineMode | None = EngineMode.UNIFIED'}
  fails:
    evaluation/migration::test_an_unset_mode_never_routes_to_unified: [EV-ROUTE-1]

- id: unknown-mode-starts
  fault: E18
  says: A misspelt mode is taken for `legacy`.
  edits:
    - file: settings.py
      old: '    UNIFIED = "unified"'
      new: |2-
            UNIFIED = "unified"
            _missing_ = classmethod(lambda modes, _: modes.LEGACY)
  fails:
    evaluation/migration::test_an_unknown_mode_refuses_to_start: [EV-ROUTE-1]

- id: falls-back-to-legacy
  fault: M-AI-05 §10.3
  says: A request that unified cannot store is handed to Legacy.
  edits:
    - file: evaluation/router.py
      old: '            receipt = await self._submit_unified(submission, item)'
      new: |2-
                    try:
                        receipt = await self._submit_unified(submission, item)
                    except Exception:
                        receipt = await self._submit_legacy(submission)
  fails:
    evaluation/http::test_a_failed_creation_gets_500_and_leaves_nothing[outbox]: [EV-HTTP-4]

- id: switch-does-nothing
  fault: M-AI-05 §10.2
  says: Legacy serves every request in every mode, so the two paths agree on everything.
  edits:
    - {file: evaluation/router.py, old: 'return mode is EngineMode.UNIFIED', new: 'return False'}
  fails:
    evaluation/migration::test_a_request_runs_once_in_one_engine: [EV-ROUTE-2]
    evaluation/shadow::test_unified_differs_from_legacy_only_as_expected:
      [EV-SHADOW-2, EV-SHADOW-3, EV-SHADOW-4, EV-SHADOW-5, EV-SHADOW-6, EV-SHADOW-7, EV-SHADOW-8, EV-SHADOW-9]

- id: unified-drifts
  fault: M-AI-05 §11.2
  says: Only the unified path gives its focus items a high priority.
  edits:
    - {file: evaluation/projector.py, old: '"titles": titles,', new: '"titles": titles, "priority": "high",'}
  fails:
    evaluation/shadow::test_unified_differs_from_legacy_only_as_expected: [EV-SHADOW-1]

- id: old-spelling-is-lost
  fault: M-AI-05 §9
  says: A job is looked up under the new spelling of its type alone.
  edits:
    - file: http/evaluations.py
      old: '_row.id == bindparam("job_id")'
      new: '_row.id == bindparam("job_id"), _row.job_type == "feynman_evaluation"'
  fails:
    evaluation/migration::test_jobs_of_both_spellings_are_found_and_left_as_they_are: [EV-TYPE-1]

- id: legacy-is-improved
  fault: M-AI-05 §1
  says: Legacy answers with the new fields and leaves the base empty, and so is no longer the control.
  edits:
    - {file: http/evaluations.py, old: '"status": status}', new: '"status": status, "lifecycle_status": "queued"}'}
    - {file: evaluation/legacy.py, old: 'knowledge_base_id=UNKNOWN_BASE', new: 'knowledge_base_id=""'}
  fails:
    evaluation/http::test_a_valid_submission_is_queued[legacy]: [EV-LEGACY-1]
    evaluation/effects::test_a_weakness_becomes_a_focus_item[legacy]: [EV-LEGACY-4]
