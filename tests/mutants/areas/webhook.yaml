# What the webhook accepts, and the events that it causes.
- id: target-in-the-envelope
  fault: D-01
  says: Callbacks still carry a callback_target that nothing obeys.
  edits:
    - {file: callbacks/events.py, old: '"platform": event.platform,', new: '"platform": event.platform, "callback_target": "default",'}
  fails:
    callbacks/events::test_callbacks_carry_no_target_and_go_to_the_one_url: [CB-EVENT-ONE-TARGET]

- id: target-column-remains
  fault: C1
  says: The outbox keeps its callback_target column.
  edits:
    - {file: db/migrations/versions/0002_callbacks.py, old: 'is_head boolean NOT NULL,', new: 'is_head boolean NOT NULL, callback_target text,'}
  fails:
    callbacks/events::test_no_table_has_a_callback_target: [CB-EVENT-NO-TARGET-COLUMN]

- id: unknown-members-pass
  fault: D-01
  says: The webhook ignores members that it does not know, callback_target among them.
  edits:
    - {file: callbacks/message.py, old: 'extra="forbid"', new: 'extra="ignore"'}
  fails:
    callbacks/webhook::test_request[unknown-member]: [CB-WEBHOOK-REQUEST]
    callbacks/webhook::test_request[callback-target]: [CB-EVENT-ONE-TARGET]

- id: message-id-without-user
  fault: C5
  says: A message_id is remembered without its sender, so a second user's message is dropped.
  edits:
    - {file: callbacks/dialog.py, old: 'sender | {"message_id"', new: 'sender | {"open_id": "", "message_id"'}
  fails:
    callbacks/duplicates::test_two_users_may_use_one_message_id: [CB-DEDUP-PER-USER]

- id: turns-are-not-counted
  fault: docs/callback-protocol.md §5
  says: A conversation stays at its first turn.
  edits:
    - {file: callbacks/dialog.py, old: 'conversation.c.turn_count + 1', new: 'conversation.c.turn_count'}
  fails:
    callbacks/duplicates::test_simultaneous_first_messages_share_a_conversation: [CB-DEDUP-ONE-CONVERSATION]
    callbacks/events::test_a_conversation_keeps_its_turns_tickets_and_audit: [CB-EVENT-RECORDS]

- id: last-intent-wins
  fault: docs/callback-protocol.md §5
  says: Of two intents that match, the later one is taken.
  edits:
    - {file: callbacks/intents.py, old: 'for intent in _INTENTS if', new: 'for intent in _INTENTS[::-1] if'}
  fails:
    callbacks/events::test_intent[refund]: [CB-EVENT-INTENTS]

- id: no-ticket-event
  fault: docs/callback-protocol.md §6
  says: A handoff lacks its ticket.created.
  edits:
    - {file: callbacks/events.py, old: '*(handoff if', new: '*(handoff[:1] if'}
  fails:
    callbacks/events::test_events_and_payloads[handoff]: [CB-EVENT-PAYLOADS]

- id: trims-the-wrong-id
  fault: docs/callback-protocol.md §3
  says: The events have the message_id trimmed, and the acknowledgement has it as sent.
  edits:
    - {file: callbacks/dialog.py, old: 'message_id=message.message_id or', new: 'message_id=trim_space(message.message_id) or'}
    - {file: callbacks/dialog.py, old: 'reference = trim_space(message.message_id)', new: 'reference = message.message_id'}
  fails:
    callbacks/events::test_the_envelope_identifies_the_event_and_its_message: [CB-EVENT-ENVELOPE]
    callbacks/webhook::test_the_acknowledgement_names_the_message: [CB-WEBHOOK-ACK]

- id: signed-with-the-other-secret
  fault: docs/callback-protocol.md §2
  says: Callbacks are signed with the webhook's secret.
  edits:
    - {file: callbacks/delivery.py, old: 'platform.callback_secret', new: 'platform.ingress_secret'}
  fails:
    callbacks/events::test_every_try_is_a_signed_post_of_json: [CB-EVENT-SIGNED]

- id: future-timestamps-pass
  fault: docs/callback-protocol.md §2
  says: A signature that is dated ahead never goes stale.
  edits:
    - {file: callbacks/signature.py, old: 'abs(time.time()', new: '(time.time()'}
  fails:
    callbacks/webhook::test_signature[six-minutes-ahead]: [CB-WEBHOOK-SIGNATURE]

- id: path-channel-is-a-default
  fault: docs/callback-protocol.md §1
  says: The body's channel wins over the path's.
  edits:
    - {file: callbacks/message.py, old: 'trim_space(path_channel) or trim_space(body.channel)', new: 'trim_space(body.channel or path_channel)'}
  fails:
    callbacks/webhook::test_route[path-channel-replaces-the-bodys]: [CB-WEBHOOK-ROUTES]

- id: refusals-go-unaudited
  fault: docs/callback-protocol.md §4
  says: A wrong signature leaves no trace.
  edits:
    - {file: http/callbacks.py, old: 'await dialog.audit_refusal(self._db, platform, refusal.code)', new: pass}
  fails:
    callbacks/webhook::test_a_refused_signature_is_audited: [CB-WEBHOOK-AUDIT]
  waits_for: an audit row

- id: secret-in-the-log
  fault: E19
  says: A refused signature is logged with the secret that it was checked against.
  edits:
    - file: http/callbacks.py
      old: '            with suppress(HTTPException'
      new: |2-
                    log.warning("signature_refused", secret=secret)
                    with suppress(HTTPException
  fails:
    callbacks/delivery::test_neither_secret_reaches_a_table_a_log_or_an_answer: [CB-SECRETS]

- id: ready-without-the-database
  fault: docs/callback-protocol.md §1
  says: Readiness does not report on PostgreSQL.
  edits:
    - {file: http/callbacks_operations.py, old: '[{"name": "postgres", "status": status}]', new: '[]'}
  fails:
    callbacks/webhook::test_health_routes_report_the_database: [CB-HEALTH]

- id: ticket-content-is-cut
  fault: docs/callback-protocol.md §3
  says: A ticket keeps only the first 64 KB of the content.
  edits:
    - {file: callbacks/dialog.py, old: '"content": message.content}', new: '"content": message.content[:65535]}'}
  fails:
    callbacks/limits::test_the_largest_message_arrives_whole_at_every_hop: [CB-EVENT-WHOLE]

- id: dedup-key-is-cut
  fault: docs/callback-protocol.md §3
  says: The dedup key holds only 127 characters of the message_id.
  edits:
    - file: callbacks/dialog.py
      old: '{"message_id": message.message_id}'
      new: '{"message_id": message.message_id[:127]}'
  fails:
    callbacks/limits::test_the_longest_ids_are_told_apart_by_their_last_character: [CB-EVENT-WHOLE]
