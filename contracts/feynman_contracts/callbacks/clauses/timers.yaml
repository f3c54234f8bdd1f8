# Conventions, since the checks reach the defaults by leaving the AI_CS_PLATFORM_* settings blank.
- id: CB-TIMER-POLL
  source: docs/callback-protocol.md §6
  level: convention
  says: By default a due event that nothing announces is sent within 5 seconds.
  advice: Poll every 5 seconds, even if a notification usually comes first.
- id: CB-TIMER-TIMEOUT
  source: docs/callback-protocol.md §6
  level: convention
  says: By default a try that gets no answer fails after 3 seconds, and is retried.
  advice: Give the whole request a deadline.
- id: CB-TIMER-SWEEP
  source: D-02 §2.2
  level: convention
  ruling: "C2: the sweep every 30 seconds stays"
  says: By default an expired claim is released within 30 seconds.
  advice: Sweep for expired claims on a timer of its own.
