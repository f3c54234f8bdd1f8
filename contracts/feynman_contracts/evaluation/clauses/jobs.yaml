- id: EV-JOB-1
  source: M-AI-05 §2, §9
  level: frozen
  says: >-
    A unified job has the type `feynman_evaluation`, its item as target, one snapshot, and one `ai.job.enqueue`
    outbox row whose payload is its id.
  covers: [§9 AiAnalysisService.evaluateFeynman()]
  advice: Create the three rows together, from the job's definition.
- id: EV-JOB-2
  source: M-AI-05 §2, §10.3
  level: frozen
  says: A unified job travels in the queue `ai-interactive` alone, and its payload is `{jobId}` alone.
  advice: Leave the input in the snapshot, and send only the id.

- id: EV-STATE-1
  source: M-AI-05 §8.2, §8.3
  level: frozen
  says: A unified job's state is stored, shown and told to a duplicate in Legacy's words.
  ruling: "E3: a duplicate hears `queued` while the job is queued, and then Legacy's word"
  covers: [§8.2 queued, §8.2 running, §8.2 succeeded, §8.2 failed, §8.3 public status]
  advice: Write `status` with every change of `lifecycleStatus`, and return `status` from the status route.
- id: EV-STATE-2
  source: M-AI-05 §8.2
  level: frozen
  says: A cancelled job has the status `failed`.
  covers: [§8.2 cancelled]
  advice: Map `cancelled` to `failed`. Old clients know no other word.
- id: EV-STATE-3
  source: M-AI-05 §8.2, §13.1
  level: safety
  says: >-
    After an acknowledged cancel a job produces nothing and is not retried. A finished job, or a stranger's,
    cannot be cancelled.
  ruling: "E12: the projector first locks the job on its state"
  advice: Guard the cancel, the projector and the retry with the state that each expects.
- id: EV-STATE-4
  source: M-AI-05 §2, §8.2
  level: convention
  says: >-
    An admin can cancel a job, and cancelling aborts its model call. A second cancel gets 200, and one that comes after
    the job has finished gets 409.
  advice: Let the worker notice the cancel and close the connection to the provider.
- id: EV-STATE-5
  source: M-AI-05 §7.2
  level: convention
  says: The owner's retry queues the same failed job with fresh attempts. A job that succeeded gets 409.
  ruling: "E17: a failed job keeps its key, so a retry is explicit"
  advice: Reset the attempts and the error in one statement that is guarded by the state.

- id: EV-RECOVER-1
  source: M-AI-05 §7.2
  level: safety
  says: A job whose worker is killed during the model call is run again, and projected once.
  ruling: "E11: a rescuer requeues a job whose lease has expired"
  covers: [§7.2 same job consumed again]
  advice: Give a running job a lease, and move it back to queued when the lease expires.
- id: EV-RECOVER-2
  source: M-AI-05 §8.2, U-5
  level: safety
  says: >-
    A lease is renewed during a slow call, and nobody takes the job before it expires. When it expires in the third
    attempt, the job fails.
  ruling: "E11: heartbeats, and attempts counted at the lock"
  advice: Renew leases well before they end, and let the rescuer respect the limit on attempts.
- id: EV-RECOVER-3
  source: M-AI-05 §8.2, §13.1
  level: safety
  says: A worker that stalls, loses its job and wakes can neither project it nor fail it.
  ruling: "E11: a fence on every write"
  advice: Raise a counter at each lock, and require it in every later write of that attempt.
- id: EV-RECOVER-4
  source: M-AI-05 §2
  level: safety
  says: A queued job whose message the queue has lost is run all the same.
  ruling: "E11: the job's row is the truth, not the queue"
  advice: Let the rescuer send again any long-queued job that the queue does not hold.
- id: EV-RECOVER-5
  source: M-AI-05 §13.1
  level: convention
  says: Once the job's `fence` has moved on, the attempt's answer and its failure are both ignored.
  ruling: "E11: the fence is a column of the job"
  advice: Compare the fence as well as the state. The successor's attempt is `running` too.
- id: EV-RECOVER-6
  source: M-AI-05 §8.2
  level: convention
  says: While one job's row is locked, the leases of the other jobs are still renewed.
  ruling: "E11: heartbeats"
  advice: Renew with SKIP LOCKED, or one slow projector lets every other lease of its worker run out.
