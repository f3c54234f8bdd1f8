- id: CB-CLAIM-STATUS
  source: D-02 §2.2
  level: frozen
  says: Before an event is sent, its row is committed with the status `claiming` and the time of the claim.
  advice: >-
    Add `claiming` to the status constraint, and set it and `updated_at` in the statement that picks the events.
    The other clauses about claims are checked once this holds.
- id: CB-CLAIM-PLATFORM
  source: D-02 §2.2
  level: frozen
  says: A worker claims only the events of its own platform.
  advice: Put `platform = $1` in the claim's WHERE. Without it, one platform's events go to another's URL.
- id: CB-CLAIM-DUE
  source: D-02 §2.2
  level: frozen
  says: A claim takes only events that are pending or retrying, and due.
  advice: Put `status IN ('pending', 'retrying') AND next_attempt_at <= now()` in the claim's WHERE.
- id: CB-CLAIM-ORDER
  source: D-02 §2.2
  level: frozen
  says: When more events are due than a claim may take, it takes those that have been due longest.
  advice: Order the claim by `next_attempt_at`, ascending, or a backlog starves its oldest events.
- id: CB-CLAIM-ONCE
  source: D-02 §2.4
  level: frozen
  ruling: "C8: exactly once when nothing fails"
  says: Two worker processes send each of 100 events once, and neither takes what the other is sending.
  advice: Claim with one UPDATE to `claiming` over a SELECT … FOR UPDATE SKIP LOCKED, before sending.
- id: CB-CLAIM-SKIP-LOCKED
  source: D-02 §2.2
  level: frozen
  says: A claim neither takes nor waits for an event that another transaction has locked.
  advice: Choose the rows with FOR UPDATE SKIP LOCKED.
- id: CB-CLAIM-LIMIT
  source: D-02 §2.2
  level: frozen
  ruling: "C2: the ADR's own statement can exceed its LIMIT"
  says: No claim takes more events than its limit, even when the planner believes the outbox empty.
  advice: >-
    The planner may rerun `id IN (SELECT … LIMIT n FOR UPDATE SKIP LOCKED)` for each row. Write
    `id = ANY(ARRAY(SELECT …))`. If the target's limit differs, declare `claim_limit` under [packs.callbacks].
- id: CB-CLAIM-FREE-SENDERS
  source: D-02 §2.2
  level: convention
  ruling: "C4: claim no more than there are free senders"
  says: Every event that a worker has claimed is being sent, so none expires while it queues.
  advice: Limit each claim to the senders that are free.
- id: CB-CLAIM-TIMEOUT
  source: D-02 §2.2
  level: frozen
  ruling: "C2: five minutes, or what the target declares as claim_timeout_seconds"
  says: A claim is kept just before its timeout, and released and delivered just after it. Nothing but a claim is released.
  advice: Sweep periodically for `claiming` rows older than the timeout by the database's clock, and make them `retrying`.
- id: CB-CLAIM-RECLAIMED
  source: D-02 §2.4
  level: frozen
  says: An event whose worker is killed between claim and send is reclaimed and delivered.
  advice: Commit the claim before sending, and release stale claims in every worker.
- id: CB-CLAIM-FENCE
  source: D-02
  level: safety
  ruling: "C4: every write-back is fenced"
  says: A worker that wakes after its claim was taken over cannot change the event.
  advice: Give each claim a token, and require it in every write-back. The status alone does not say whose claim it is.
- id: CB-CLAIM-POISON
  source: D-02
  level: safety
  ruling: "C4: attempts count at the claim, and an expired event is retried alone"
  says: An event that kills every worker that claims it becomes a dead letter, and takes no other with it.
  advice: Count the attempt when claiming, and claim an event whose claim expired with nothing else in flight.
- id: CB-CLAIM-ALONE
  source: D-02
  level: convention
  ruling: "C4: an expired event is retried alone"
  says: An event whose claim has expired, in whichever try, waits until its worker has nothing else in flight.
  advice: Mark the event whenever a claim of it is released, and claim marked events one at a time.

- id: CB-STOP-CLEAN
  source: D-04 §4.6
  level: frozen
  ruling: "C7: stop and join the workers, then close the database"
  says: On SIGTERM in mid-delivery the service exits cleanly, and logs no use of a closed database.
  advice: Wait for the delivery workers to return before closing the connection pool.
- id: CB-STOP-DRAINS
  source: D-04
  level: convention
  ruling: "C7: stop and join the workers, then close the database"
  says: A stopping worker finishes and records what it is sending, and leaves no claim behind.
  advice: Stop claiming, then give requests in flight a grace period.
