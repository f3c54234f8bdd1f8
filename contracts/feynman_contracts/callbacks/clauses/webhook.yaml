- id: CB-WEBHOOK-SIGNATURE
  source: docs/callback-protocol.md §2, §4
  level: frozen
  says: A webhook is accepted only with an HMAC of its timestamp and exact bytes, made within 300 s; a refusal writes no event.
  advice: Check the headers, then the skew in both directions, then the HMAC over the raw body, before parsing it.
  covers: [§4 rows 1 to 3 and 5]
- id: CB-WEBHOOK-ROUTES
  source: docs/callback-protocol.md §1, §4
  level: frozen
  says: The path chooses the platform and may replace the channel; any other path or method gets its error code and writes no event.
  advice: Trim and lower-case the platform, allow a trailing slash, and refuse in the order of the protocol's table.
  covers: [§4 rows 7 to 10]
- id: CB-WEBHOOK-REQUEST
  source: docs/callback-protocol.md §3, §4
  level: frozen
  says: A body is one JSON object of known members, trimmed of Unicode white space; any other gets its 400 and writes no event.
  advice: Decode strictly, refuse unknown members, treat null as absent, and stop reading at 1 MiB.
  covers: [§3 every member, "§4 rows 11, 13 and 14"]
- id: CB-WEBHOOK-UNSTORABLE
  source: docs/callback-protocol.md §3
  level: convention
  says: An unknown channel, an overlong id or U+0000 gets a 400 that names the field.
  advice: Check these before writing. A 500 tells the platform to retry what can never succeed.
- id: CB-WEBHOOK-ACK
  source: docs/callback-protocol.md §4
  level: frozen
  says: A signed message gets 200, with an acknowledgement that names the platform, the message and its conversation.
  advice: Build event_id from the platform and the trimmed message_id, or from open_id and the time when that is blank.
- id: CB-WEBHOOK-AUDIT
  source: docs/callback-protocol.md §4
  level: frozen
  says: A request with a wrong signature leaves an audit row.
  advice: Write the audit row before answering 403.
- id: CB-HEALTH
  source: docs/callback-protocol.md §1
  level: frozen
  says: The three actuator routes answer UP, and readiness names PostgreSQL.
  advice: Serve /actuator/health, /actuator/health/live and /actuator/health/ready.

- id: CB-DEDUP-ONCE
  source: D-03
  level: frozen
  ruling: "C5: a duplicate emits nothing"
  says: A message that comes again, later or at the same moment, causes no second ticket and no further event.
  advice: Write events only in the request that wins the dedup insert. A message with no id is never a duplicate.
- id: CB-DEDUP-HEALS
  source: D-03
  level: frozen
  ruling: "C5: only the outcome is checked, so an eventually consistent service can pass"
  says: A failed write is answered 500, and after the platform's retry there is one ticket and exactly the six real events.
  advice: >-
    A dedup key that commits before the ticket or the events makes the retry skip them for ever. Write them
    in one transaction, or let the retry finish what is missing.
  covers: [§4 row 15]
- id: CB-DEDUP-PER-USER
  source: docs/callback-protocol.md §5
  level: safety
  ruling: The dedup key includes the user
  says: Two users who choose the same message_id are both served.
  advice: Add open_id to the dedup key. Without it the second user's message is dropped.
- id: CB-DEDUP-ONE-CONVERSATION
  source: docs/callback-protocol.md §5
  level: safety
  ruling: One user has one open conversation, however their messages meet
  says: Simultaneous first messages of one user make one conversation, with every turn counted and every event sent.
  advice: Create the conversation under a unique key or a lock, and count turns in the UPDATE itself.
- id: CB-DEDUP-SAME-ACK
  source: D-03
  level: convention
  says: A duplicate gets the first acknowledgement again, with its ticket_id.
  advice: Keep what was acknowledged beside the dedup key.
