# A value that is cut on its way, and a delay that is not kept.
- id: focus-title-is-cut
  fault: M-AI-05 §11.2
  says: A focus item's title is cut at 255 characters.
  edits:
    - {file: evaluation/projector.py, old: 'titles = [title for', new: 'titles = [title[:255] for'}
  fails:
    evaluation/limits::test_the_longest_weaknesses_become_titles[unified]: [EV-FOCUS-1]
    evaluation/limits::test_a_long_weakness_is_recognised_by_all_of_its_text: [EV-FOCUS-2]

- id: texts-are-cut
  fault: M-AI-05 §4.2
  says: The result's summary, a card's back and each part of a prompt lose their ends.
  edits:
    - {file: evaluation/products.py, old: 'output["summary"],', new: 'output["summary"][:1999],'}
    - {file: evaluation/review_cards.py, old: 'card["backText"],', new: 'card["backText"][:1024],'}
    - {file: evaluation/prompts/v1_0_0.py, old: '\n{text}\n', new: '\n{text[:4096]}\n'}
  fails:
    evaluation/limits::test_the_fullest_output_reaches_the_result[score 0]: [EV-OUT-3]
    evaluation/limits::test_a_card_reaches_its_owner[longest-unified]: [EV-LIMIT-3]
    evaluation/limits::test_the_longest_texts_reach_the_model[unified]: [EV-MODEL-1]
    evaluation/limits::test_the_fullest_output_reaches_the_call_for_cards[unified]: [EV-CARD-1]
    evaluation/limits::test_the_largest_item_is_found_and_its_references_reach_the_model: [EV-LIMIT-2]

- id: no-pause-between-attempts
  fault: M-AI-05 §1
  says: A job's next attempt starts as soon as the last has failed.
  edits:
    - {file: jobs/runner.py, old: 'self._backoff * 2 ** (attempt.attempt_count - 1)', new: '0'}
  fails:
    evaluation/delays::test_a_job_pauses_between_its_attempts: [EV-DELAY-1]
    evaluation/delays::test_a_legacy_job_pauses_between_its_attempts: [EV-LEGACY-8]

- id: retry-after-is-ignored
  fault: E16
  says: The gateway retries on its own schedule, whatever the provider asks.
  edits:
    - {file: llm/provider.py, old: 'response.headers.get("Retry-After", "")', new: '""'}
  fails:
    evaluation/delays::test_the_gateway_honours_retry_after[seconds]: [EV-DELAY-2]
