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
