# D-02 §2.2: each row breaks one condition of the claim's WHERE, on an event that is otherwise due.
- {id: another-platform, clause: CB-CLAIM-PLATFORM, set: {platform: elsewhere}, is: belongs to another platform}
- {id: delivered, clause: CB-CLAIM-DUE, set: {status: delivered}, is: is delivered}
- {id: dead-letter, clause: CB-CLAIM-DUE, set: {status: dead_letter}, is: is a dead letter}
- {id: pending-but-not-due, clause: CB-CLAIM-DUE, set: {status: pending}, due_in: 86400, is: is pending but not due}
