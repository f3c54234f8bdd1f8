- id: CB-CRASH-HEALS
  source: D-03
  level: frozen
  ruling: "C5: only the outcome is judged, so a service that is eventually consistent can pass"
  says: After any one fault, and the platform's retries, a handoff has one ticket and exactly its six events.
  advice: Write the dedup key, the ticket and the events in one transaction.
- id: CB-CRASH-DELIVERS
  source: D-02, D-04
  level: frozen
  ruling: "C8: at least once, with a stable event_id, and first arrivals in order"
  says: After any one fault, every stored event reaches the receiver, and they first arrive in order.
  advice: Mark an event delivered only after the receiver's answer, and release the claims of a worker that is gone.
- id: CB-CRASH-ATOMIC
  source: D-03
  level: convention
  ruling: "C5: one transaction, which is the ADR's own end goal"
  says: Whatever fails and wherever, a conversation's turn, ticket, audit row and events are stored together.
  advice: Process the whole message in one transaction.

- id: CB-RACE-CLAIM
  source: D-02 §2.4
  level: frozen
  says: In every order of two workers' claims, each event is sent once.
  advice: Claim with one UPDATE to `claiming` over a SELECT … FOR UPDATE SKIP LOCKED, before sending.
- id: CB-RACE-NO-WAIT
  source: D-02 §2.2
  level: frozen
  says: In no order does one worker's claim wait for another's.
  advice: Add SKIP LOCKED to the claim's FOR UPDATE.
- id: CB-RACE-DUPLICATE
  source: D-03
  level: frozen
  ruling: "C5: a duplicate emits nothing"
  says: In every order, a message that comes twice at once gets 200 twice, one ticket and its six events.
  advice: Insert the dedup key with ON CONFLICT DO NOTHING, in the transaction that processes the message.
- id: CB-RACE-CONVERSATION
  source: docs/callback-protocol.md §5
  level: safety
  says: In every order, a user's two first messages make one conversation with two turns.
  advice: Find or create the conversation in one statement, over a unique index.
- id: CB-RACE-HANDOVER
  source: D-04
  level: safety
  ruling: "C3: only a conversation's head can be claimed, so some event must always become the head"
  says: In every order, a message that comes while the event before it is being finished is delivered after it.
  advice: Lock the conversation first, both to add events and to finish one, and look in a later statement.
