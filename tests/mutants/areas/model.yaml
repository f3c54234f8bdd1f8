# Calling the model, and reading its reply.
- id: true-is-a-score
  fault: E5
  says: A boolean passes for an integer, as it does in Python.
  edits:
    - file: evaluation/output.py
      old: 'not isinstance(value, float) or not value.is_integer()'
      new: 'not isinstance(value, int | float) or value != int(value)'
  fails:
    evaluation/output::test_the_schema_decides[score/true]: [EV-OUT-1]

- id: lengths-in-code-points
  fault: E5
  says: An emoji counts once.
  edits:
    - {file: text.py, old: 'len(utf16_key(text)) // 2', new: 'len(text)'}
  fails:
    evaluation/output::test_the_schema_decides[summary/emoji-1001]: [EV-OUT-6]

- id: nul-in-an-output
  fault: E14
  says: U+0000 from the model reaches PostgreSQL, which refuses a valid evaluation.
  edits:
    - {file: evaluation/validation.py, old: 'return storable(text)', new: 'return text'}
  fails:
    evaluation/output::test_the_schema_decides[summary/escaped-NUL]: [EV-OUT-5]

- id: nul-in-a-weakness
  fault: E14
  says: Only the summary is made fit for PostgreSQL.
  edits:
    - {file: evaluation/validation.py, old: 'return storable(text)', new: 'return storable(text) if field == "summary" else text.encode(errors="replace").decode()'}
  fails:
    evaluation/output::test_unstorable_text_is_replaced_in_every_list: [EV-OUT-5]

- id: summary-is-trusted
  fault: E15
  says: The lists are searched for code blocks and orders, and the summary is not.
  edits:
    - {file: evaluation/validation.py, old: '_prose("summary", ', new: 'storable('}
  fails:
    evaluation/output::test_no_field_may_hold[a code block-summary]: [EV-OUT-2]

- id: code-blocks-pass
  fault: E15
  says: A field may hold a fenced block.
  edits:
    - {file: evaluation/validation.py, old: 'if _FENCED_BLOCK.search(text):', new: 'if False:'}
  fails:
    evaluation/output::test_repair_and_the_business_rules_decide[code-block-in-field]: [EV-OUT-2]

- id: any-code-is-refused
  fault: E15
  says: A lesson on programming is refused for mentioning code.
  edits:
    - {file: evaluation/validation.py, old: 'if _FENCED_BLOCK.search(text):', new: 'if "`" in text:'}
  fails:
    evaluation/output::test_repair_and_the_business_rules_decide[programming-inline-code]: [EV-OUT-2]

- id: repair-chooses
  fault: E15
  says: Of two different answers, repair picks the first.
  edits:
    - {file: llm/repair.py, old: 'if any(answer != answers[0] for answer in answers):', new: 'if False:'}
  fails:
    evaluation/output::test_repair_and_the_business_rules_decide[two-different-answers]: [EV-OUT-4]

- id: unvalidated-references
  fault: E21
  says: The output gains sourceReferences, and nothing validates them.
  edits:
    - file: evaluation/output.py
      old: '    if "analogyQuality" in value:'
      new: |2-
            output["sourceReferences"] = value.get("sourceReferences", [])
            if "analogyQuality" in value:
  fails:
    evaluation/output::test_the_schema_has_no_source_references: [EV-OUT-7]

- id: evaluated-by-the-cheap-model
  fault: M-AI-05 §3.1
  says: The evaluation goes to the cheap tier.
  edits:
    - {file: evaluation/executor.py, old: 'tier=snapshot["modelTier"]', new: 'tier="cheap"'}
  fails:
    evaluation/gateway::test_one_call_takes_the_texts_to_the_primary_model: [EV-MODEL-1]

- id: a-retry-too-many
  fault: E16
  says: The gateway retries four times in each attempt.
  edits:
    - {file: llm/gateway.py, old: 'retry == self._settings', new: 'retry > self._settings'}
  fails:
    evaluation/gateway::test_the_providers_replies_lead_to[503 for ever]: [EV-MODEL-2]

- id: an-outage-spends-attempts
  fault: E16
  says: A job uses up its attempts while the provider is down for all.
  edits:
    - {file: llm/gateway.py, old: 'if await watch.finds_outage(holds):', new: 'if False:'}
  fails:
    evaluation/gateway::test_a_job_waits_out_an_outage: [EV-OUTAGE-1]

- id: refusals-are-retried
  fault: E16
  says: A call that the provider has refused for good is made again.
  edits:
    - {file: llm/provider.py, old: 'status >= 500', new: 'status >= 400'}
  fails:
    evaluation/gateway::test_the_providers_replies_lead_to[402]: [EV-MODEL-3]

- id: failed-calls-are-free
  fault: E16
  says: Only a call that succeeds gets a usage row.
  edits:
    - {file: llm/gateway.py, old: 'if started is not None:', new: 'if outcome == "ok":'}
  fails:
    evaluation/gateway::test_every_call_has_a_usage_row[a retried call]: [EV-MODEL-4]
  waits_for: usage_log
