# The result, the focus items, the artifacts and the cards.
- id: fields-in-the-wrong-column
  fault: M-AI-05 §4.2
  says: Both engines store the blind spots as the suggestions.
  edits:
    - {file: evaluation/products.py, old: 'output["suggestions"]', new: 'output["blindSpots"]'}
  fails:
    evaluation/output::test_a_field_reaches_the_result[suggestions]: [EV-OUT-3]
    evaluation/effects::test_legacy_stores_the_consumed_fields: [EV-LEGACY-3]

- id: result-before-the-answer
  fault: M-AI-05 §5
  says: An empty result is stored before the model is asked, and stays when the job fails.
  edits:
    - {file: evaluation/executor.py, old: 'from typing import Any', new: "from typing import Any\nfrom sqlalchemy import text"}
    - file: evaluation/executor.py
      old: '        snapshot = _snapshot_of(attempt)'
      new: |2-
                snapshot = _snapshot_of(attempt)
                await self._db.execute(text(
                    "INSERT INTO analysis_result SELECT 'ar_' || id, user_id, id, '', 0, '[]', '[]', '[]', NULL, '{}'"
                    " FROM ai_job WHERE id = :job ON CONFLICT DO NOTHING"), {"job": attempt.id})
  fails:
    evaluation/effects::test_a_failed_evaluation_leaves_no_product: [EV-EFFECT-1]

- id: base-stays-unknown
  fault: M-AI-05 §11.2
  says: The unified path keeps Legacy's `unknown` base.
  edits:
    - {file: evaluation/projector.py, old: 'snapshot["knowledgeBaseId"]', new: UNKNOWN_BASE}
  fails:
    evaluation/effects::test_a_weakness_becomes_a_focus_item[unified]: [EV-FOCUS-1]

- id: weaknesses-as-they-come
  fault: E9
  says: One output's weaknesses are neither trimmed nor de-duplicated.
  edits:
    - {file: evaluation/projector.py, old: 'dict.fromkeys(map(trim, weaknesses))', new: weaknesses}
  fails:
    evaluation/effects::test_these_focus_items_remain[repeated in one output]: [EV-FOCUS-2]
    evaluation/effects::test_these_focus_items_remain[padded and blank]: [EV-FOCUS-2]

- id: no-artifact-for-a-known-item
  fault: E8
  says: A weakness that recurs gets no artifact.
  edits:
    - {file: evaluation/projector.py, old: 'SELECT id FROM known UNION ALL ', new: ''}
  fails:
    evaluation/effects::test_artifacts_point_at_the_result_and_each_focus_item[a recurring weakness points at the existing item]:
      [EV-ART-1]

- id: random-result-id
  fault: E10
  says: The result's id is not derived from the job's.
  edits:
    - {file: evaluation/projector.py, old: 'attempt.id[:24]', new: 'new_id()'}
  fails:
    evaluation/effects::test_the_results_id_comes_from_the_jobs: [EV-ART-2]

- id: colliding-result-ids
  fault: E10
  says: Job ids begin with the time, and the upsert conflicts on the result's id.
  edits:
    - {file: db/ids.py, old: 'from cuid2 import Cuid', new: "from time import time_ns\nfrom cuid2 import Cuid"}
    - {file: db/ids.py, old: '_generator.generate()', new: 'f"{time_ns():024x}{_generator.generate()}"'}
    - {file: evaluation/products.py, old: '[analysis_result.c.job_id]', new: '[analysis_result.c.id]'}
  fails:
    evaluation/effects::test_a_colliding_id_does_not_overwrite_another_result: [EV-ART-3]
    evaluation/effects::test_job_ids_are_not_ordered_by_time: [EV-ART-4]

- id: no-artifact-check
  fault: E12
  says: A projector that runs again does not look for the job's artifacts.
  edits:
    - {file: evaluation/projector.py, old: 'if not await _has_artifacts(tx, attempt):', new: 'if True:'}
  fails:
    evaluation/crashes::test_a_projector_that_runs_again_adds_nothing: [EV-CRASH-5]

- id: surplus-cards-are-kept
  fault: E8
  says: Every card that the model offers is stored.
  edits:
    - {file: evaluation/validation.py, old: 'cards[:count]', new: cards}
  fails:
    evaluation/cards::test_one_cheap_call_makes_this_many_cards[four weaknesses]: [EV-CARD-1]
    evaluation/cards::test_one_cheap_call_makes_this_many_cards[legacy four weaknesses]: [EV-LEGACY-5]

- id: card-starts-learnt
  fault: M-AI-05 §12.3
  says: A new card has already been repeated once.
  edits:
    - {file: evaluation/review_cards.py, old: '"repetition_count": 0', new: '"repetition_count": 1'}
  fails:
    evaluation/cards::test_a_new_card_has_the_starting_values[unified]: [EV-CARD-2]

- id: cards-inside-the-job
  fault: E8
  says: The job asks for its cards before it may succeed.
  edits:
    - file: evaluation/executor.py
      old: '            return validate_evaluation(reply)'
      new: |2-
                    from feynman_engine.evaluation.review_cards import write_cards
                    output = validate_evaluation(reply)
                    await write_cards(self._gateway, {"analysis": output, "userId": attempt.user_id, "jobId": attempt.id})
                    return output
  fails:
    evaluation/cards::test_the_job_succeeds_before_its_cards_are_asked_for: [EV-CARD-3]

- id: cards-without-a-receipt
  fault: E13
  says: A completion event that is delivered again doubles the cards.
  edits:
    - {file: evaluation/review_cards.py, old: 'ON CONFLICT DO NOTHING', new: 'ON CONFLICT (job_id) DO UPDATE SET created_at = now()'}
    - {file: evaluation/review_cards.py, old: 'if event.attempt_count > 1 and ', new: 'if False and '}
  fails:
    evaluation/cards::test_events_that_are_delivered_again_change_nothing: [EV-CARD-4]
