- id: FAULT-EXIT
  source: Faults and races
  level: safety
  says: No process exits by itself after an SQL error or a lost connection.
  advice: >-
    Catch the error where the work is done, and handle the error event of idle pooled connections. If the
    service is meant to exit and be restarted, waive this clause.

- id: FAULT-LOOP
  source: Faults and races
  level: safety
  says: Every background loop resumes after a fault.
  advice: Catch errors inside the loop, not around it, and open a new connection before the next round.

- id: FAULT-STUCK
  source: Faults and races
  level: safety
  says: After a fault or a race, the repeated request gets an answer and its work finishes.
  advice: >-
    Reconnect after a lost connection, answer a repeated request without a server error, and give claimed
    work a lease so that it is taken up again when its worker is gone.

- id: FAULT-COMMIT
  source: Faults and races
  level: safety
  says: No COMMIT is answered by ROLLBACK.
  advice: >-
    An error aborts the whole transaction, and most drivers still report its COMMIT as a success. Let the
    error reach the caller, or put the statement that may fail in a savepoint.

- id: RACE-BLOCK
  source: Faults and races
  level: safety
  says: Where a race of workers sets may_block = false, no worker's claim waits for another's.
  advice: Choose the rows with FOR UPDATE SKIP LOCKED.

- id: FAULT-OUTCOME
  source: Faults and races
  level: safety
  says: >-
    After a fault and the client's retries, the rows, the calls and the answer are those of the request sent
    once; or twice, if the first try had committed something; or not at all, if it was refused.
  advice: >-
    Make the writes that belong together one transaction, and let its error reach the caller. Store a call or a
    job in that transaction and send it afterwards, under a key that a retry repeats.

- id: RACE-OUTCOME
  source: Faults and races
  level: safety
  says: >-
    Two requests at once end as they would one after the other, or as one alone if the other is told to try
    again. A request and its workers end as they do in a clean run.
  advice: >-
    Lock what a decision rests on before reading it (SELECT … FOR UPDATE), or put the decision into the write:
    a guarded UPDATE, or a unique index with ON CONFLICT. Hand a job to its queue only after the commit.

- id: RACE-ERROR
  source: Faults and races
  level: safety
  says: Two requests at once lead to no server error and no deadlock that they do not have one after the other.
  advice: >-
    Handle the unique violation or serialization failure that the loser of a race gets, and take locks in one
    order everywhere. A foreign key locks the row that it refers to.
