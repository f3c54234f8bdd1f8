- id: SHADOW-SAME
  source: Shadow comparison
  level: safety
  says: >-
    For the same traffic, the new variant answers, writes, calls the model and calls back as the old one
    does, but for the expected differences.
  advice: >-
    Make the new variant do what the old one does. If the change is meant, declare it under
    [[shadow.expected]] with the clause that demands it.

- id: SHADOW-EXPECTED
  source: Shadow comparison
  level: safety
  says: Every expected difference occurs.
  advice: >-
    Make the change that the cited clause demands, or add a case that reaches it. If it is no longer
    wanted, remove it from [[shadow.expected]].
