- id: CB-EVENT-PAYLOADS
  source: docs/callback-protocol.md §6
  level: frozen
  says: An ordinary message causes four events and a handoff six, with the protocol's payloads; all six name the ticket.
  advice: Compare the builder with the protocol's table of events.
  covers: [§6 events 1 to 6]
- id: CB-EVENT-INTENTS
  source: docs/callback-protocol.md §5
  level: frozen
  says: The first keyword row that matches the lower-cased content gives the intent, its confidence and whether a ticket opens.
  advice: Keep the rows in the protocol's order.
  covers: [§5 every intent]
- id: CB-EVENT-ENVELOPE
  source: docs/callback-protocol.md §6
  level: frozen
  says: Each event has a UUID of its own, its platform, the message_id as sent, and RFC 3339 times.
  advice: Send the protocol's members, and leave last_error and delivered_at out of a first try.
- id: CB-EVENT-WHOLE
  source: docs/callback-protocol.md §3
  level: frozen
  says: The longest ids and the largest body arrive whole in the acknowledgement, the rows and every try of a callback.
  advice: Count ids in characters, and cut no value on its way to a key, a row or a payload.
- id: CB-EVENT-SIGNED
  source: docs/callback-protocol.md §2, §6
  level: frozen
  says: Every try is a POST of JSON, signed over its exact bytes with the callback secret.
  advice: Sign the bytes that are sent, anew for each try, and not with the ingress secret.
- id: CB-EVENT-ONE-TARGET
  source: D-01
  level: frozen
  ruling: "C1: judged on the wire, since the column may stay"
  says: No callback carries a callback_target, no webhook can set one, and every callback goes to the one configured URL.
  advice: Remove the field from the event. If its NOT NULL column stays, give it a default, or every insert fails.
- id: CB-EVENT-NO-TARGET-COLUMN
  source: D-01
  level: convention
  ruling: "C1: the reference schema never has it"
  says: No table has a callback_target column.
  advice: Drop the column in a migration of its own.
- id: CB-EVENT-SEQUENCE
  source: docs/callback-protocol.md §6
  level: convention
  ruling: "C3: a sequence number for each conversation"
  says: Events carry their conversation's sequence number, and their status is pending or retrying, never claiming.
  advice: Number events under the conversation's lock, and build the envelope from the state before the claim.
- id: CB-EVENT-RECORDS
  source: docs/callback-protocol.md §5
  level: frozen
  says: A user has a conversation on each channel, which counts turns; each handoff opens a ticket, and each message is audited.
  advice: Compare the writes with steps 1 and 4 to 6 of the protocol's processing.
- id: CB-SECRETS
  source: docs/callback-protocol.md §2
  level: safety
  ruling: No credential reaches a table, a log or an answer
  says: Neither signing secret appears in a table, a log, an answer or a callback.
  advice: Do not log or store the configuration, nor put it into an error's text.
