name: callbacks
title: Platform callbacks (D-01 to D-04)
calls: [callbacks]

# The default SELECTs read the protocol's `cs_*` tables, so a service that has those needs no mapping.
# Keep each SELECT to one table: checks write through it, and put triggers on the table beneath.
relations:
  conversation:
    columns: [id, open_id, status, turn_count]
    select: select * from cs_sessions
  ticket:
    columns: [id, session_id, priority, status, handoff_reason, context_snapshot]
    select: select * from cs_tickets
  audit_entry:
    columns: [object_type, object_id, action, actor_id, after_state]
    select: select * from cs_audit_logs
  callback_event:
    columns: [id, platform, session_id, event_type, source_message_id, status, next_attempt_at, claimed_at, written_by]
    select: >-
      select id, platform, session_id, event_type, source_message_id, status, next_attempt_at,
        updated_at as claimed_at, xmin::text as written_by
      from cs_platform_event_outbox
  callback_attempt:
    columns: [event_id, attempt_no, response_status]
    select: select * from cs_platform_event_delivery_attempts
  callback_dead_letter:
    columns: [event_id, event_type, attempt_count, final_error]
    select: select * from cs_platform_event_dead_letters

# What the target is configured with. Checks age rows instead of waiting, so long timers cost nothing.
options:
  platform: {says: the enabled platform that the checks post to, default: sub2api}
  max_tries: {says: the tries in all before an event is a dead letter, default: 5}
  retry_schedule: {says: the seconds to wait after each failed try, default: [10, 30, 60, 300, 900]}
  claim_limit: {says: the most events that one claim may take, default: 20}
  claim_timeout_seconds: {says: the age at which a claim is released, default: 300}

# Judged after each fault, and at every commit of a recovery. In a sweep each user sends one handoff.
rules:
  - id: CB-CRASH-ATOMIC
    says: A handoff's conversation, ticket, audit row and six events are stored together
    never: >-
      select id as conversation, turn_count, tickets, audits, events from conversation
      left join (select session_id as id, count(*) as tickets from ticket group by 1) as t using (id)
      left join (select session_id as id, count(*) as events from callback_event group by 1) as e using (id)
      left join (select object_id, count(*) as audits from audit_entry group by 1) as a on object_id = id::text
      where (turn_count, tickets, audits, events) is distinct from (1, 1, 1, 6)

uncovered:
  - source: docs/callback-protocol.md §4
    row: "4: the body cannot be read"
    reason: A client that breaks off its request is no longer there to see the answer.
  - source: docs/callback-protocol.md §4
    row: "6: rate limit"
    reason: Each service chooses its limit. The checks send again after a 429. The engine's own tests exceed its limit.
  - source: D-02 §2.2
    row: The claim breaks ties by occurred_at, created_at and id
    reason: They are there for a conversation's order, which ruling C3 gives otherwise and CB-ORDER-FLOW checks.
  - source: docs/callback-protocol.md §4
    row: "12: newapi answers 501"
    reason: A stub of the original service. A target may implement that platform.
  - source: D-03 §3.4
    row: Comments state the consistency boundary
    reason: Source text is not visible from outside. CB-DEDUP-HEALS checks the boundary itself.

blind_spots:
  - Use of a closed database at shutdown, unless the service logs the driver's message or exits with an error.
  - Whether webhook signatures are compared in constant time.
  - The callback timeout and the periods of the poll and the sweep, unless `conventions` is on.
