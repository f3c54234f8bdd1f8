- id: EV-LIMIT-1
  source: M-AI-05 §14.1
  level: convention
  says: >-
    An id may have 200 characters, a title 2,000, an explanation 100,000 and a content 300,000. One more is
    refused. A body may have 5 MiB.
  advice: State a limit for each field, and refuse what is over it. Never cut a value to fit.
- id: EV-LIMIT-2
  source: M-AI-05 §3.1, §4.2
  level: convention
  says: >-
    The longest ids, the largest knowledge item with its 50 references, and the fullest output arrive whole in
    every row, prompt, event and answer that carries them.
  advice: Look for a narrow column or a slice on the way that the finding names.
- id: EV-LIMIT-3
  source: M-AI-05 §12.3
  level: convention
  says: >-
    A card with a front of 500 characters and a back of 2,000 reaches its owner whole. A longer one is asked for
    again.
  advice: Validate a card like any other output of the model, and store it uncut.

- id: EV-DELAY-1
  source: M-AI-05 §1, U-5
  level: convention
  says: By default a unified job pauses for 1 s before its second attempt and 2 s before its third, as Legacy's does.
  advice: Send the next attempt's message with a delay that doubles.
- id: EV-DELAY-2
  source: M-AI-05 §1
  level: convention
  says: >-
    By default the gateway pauses for at least 0.5 s before its first retry and 1 s before its second, and for as
    long as `Retry-After` asks, in seconds or as a date.
  ruling: "E16: retries do not hammer a provider that is in trouble"
  advice: Back off exponentially, and read both forms of `Retry-After`.
- id: EV-DELAY-3
  source: M-AI-05 §1
  level: convention
  says: >-
    By default an attempt has 180 s, a running job's lease and its message's lock last 30 s, and Legacy runs one job
    at a time.
  advice: Keep the `timeoutMs`, `lockDuration` and `concurrency` of Legacy's queue as the defaults.
- id: EV-DELAY-4
  source: M-AI-05 §2
  level: convention
  says: A service that has nothing to do but wait leaves its database alone between polls.
  advice: Let each background loop sleep until its next timer or notification.
