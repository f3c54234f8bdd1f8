- id: CB-ORDER-FLOW
  source: D-04
  level: frozen
  ruling: "C6: raw order of arrival, never sorted"
  says: A conversation's events arrive in the order of their causes.
  advice: Order by a sequence number. Timestamps tie at a microsecond, and RETURNING has no order.
- id: CB-ORDER-RETRIES
  source: D-04
  level: safety
  ruling: "C3: only a conversation's head can be claimed"
  says: Nothing in a conversation overtakes an event that waits for its retry.
  advice: Claim an event only once every earlier one of its conversation is delivered or dead.
- id: CB-ORDER-WORKERS
  source: D-02, D-04
  level: safety
  ruling: "C3: only a conversation's head can be claimed"
  says: Two worker processes keep each conversation's order, through retries too.
  advice: SKIP LOCKED alone hands one conversation's events to two workers. Claim only its head.
- id: CB-ORDER-ISOLATION
  source: D-04
  level: safety
  ruling: "C3: a retry blocks its own conversation only"
  says: A conversation that waits for a retry delays no other.
  advice: Keep order within a conversation, not across the whole outbox.
- id: CB-ORDER-CONCURRENT
  source: D-04
  level: convention
  says: While the receiver stalls on one event, other conversations go on and its own waits.
  advice: Send the heads of different conversations concurrently.

- id: CB-RETRY-OUTCOME
  source: docs/callback-protocol.md §6
  level: frozen
  ruling: "C8: at least once, with a stable event_id"
  says: Any 2xx is a delivery. Any other status or a broken connection is tried again under the same event_id.
  advice: Retry 4xx too, and take the event_id from the stored row.
- id: CB-RETRY-REDIRECT
  source: docs/callback-protocol.md §6
  level: safety
  ruling: A redirect is a failed try
  says: A redirect is not followed, and the event is tried again at the configured URL.
  advice: Turn redirects off in the HTTP client. A 302 turns the POST into a GET whose 200 loses the event.
- id: CB-RETRY-SCHEDULE
  source: docs/callback-protocol.md §6
  level: frozen
  says: After failure n an event waits entry n of the retry schedule, and is not sent sooner.
  advice: Index the schedule by the failures so far. If the target's differs, declare `retry_schedule` under [packs.callbacks].
- id: CB-RETRY-RECORDS
  source: docs/callback-protocol.md §6
  level: frozen
  says: Each try leaves an attempt row, and a retry tells the receiver how many failed and why.
  advice: Number attempts from 1, with a null status for a transport error; attempt_count on the wire is the failures so far.

- id: CB-DEAD-LETTER
  source: docs/callback-protocol.md §6
  level: frozen
  says: After its last try an event becomes a dead letter, recorded with its final error.
  advice: The limit counts tries in all. If the target's differs, declare `max_tries` under [packs.callbacks].
- id: CB-DEAD-RELEASES
  source: D-04
  level: safety
  ruling: "C3: a dead letter releases its conversation"
  says: A conversation goes on, in order, once its blocking event is a dead letter.
  advice: Count dead_letter as finished when choosing a conversation's head.
- id: CB-DEAD-REPLAY
  source: docs/callback-protocol.md §6
  level: convention
  says: Only an admin lists and replays dead letters; a replay keeps the event_id, gets fresh tries and joins the tail of its conversation.
  advice: Serve /api/admin/dead-letters, and give a replayed event the next sequence number.
