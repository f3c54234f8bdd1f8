- id: EV-ROUTE-1
  source: M-AI-05 §10.1, §10.2
  level: frozen
  says: >-
    An unset mode never routes to unified: the service takes Legacy, or refuses to start. `legacy` ignores the
    allow-list. `allowlist` sends exactly the listed users to unified. An unknown mode refuses to start.
  ruling: "E18: three modes, and legacy stops everything"
  covers: [§10.1 environment variable, §10.2 legacy, §10.2 allow-list]
  advice: Read the mode into an enumeration at start-up, and compare whole user ids.
- id: EV-ROUTE-2
  source: M-AI-05 §10.2, §10.3
  level: frozen
  says: In unified mode a request runs once, in the unified engine, and its failure is not handed to Legacy.
  covers: [§10.2 unified, §10.3 one engine, §10.3 no fallback]
  advice: Choose the engine once, before anything is written. Compare engines with `feynman shadow` instead.

- id: EV-TYPE-1
  source: M-AI-05 §9
  level: frozen
  says: Jobs of both spellings of the type can be read in either mode, and neither is rewritten.
  covers: [§9 jobType column]
  advice: Match `feynman-evaluation` and `feynman_evaluation` wherever a query names the type.
- id: EV-TYPE-2
  source: M-AI-05 §9
  level: convention
  says: A list of jobs filtered by either spelling of the type has the jobs of both.
  advice: Expand the filter to both spellings.

- id: EV-ROLLBACK-1
  source: M-AI-05 §10.3, §15
  level: frozen
  says: >-
    When only the API restarts in `legacy`, new requests go to Legacy, unified jobs in flight finish once, all
    jobs can be read, and nothing is cleaned up.
  covers: [§10.3 switch back at any time, §10.3 unified jobs finish, §10.3 no database rollback, §15.1, §15.2,
    §15.3a, §15.3b, §15.3d, §15.4]
  advice: >-
    Let the mode choose only how a request is taken in. Workers and the dispatcher serve both engines, and no new
    constraint may forbid what Legacy writes.
- id: EV-ROLLBACK-2
  source: M-AI-05 §10.3, §15
  level: frozen
  says: After a switch to `legacy`, a repeat of a cancelled unified job gets that job, and Legacy does not run it.
  advice: Look for the submission's unified job whatever its state.

- id: EV-LEGACY-1
  source: M-AI-05 §1, §14.2
  level: frozen
  says: >-
    Legacy answers with `jobId` and `status` alone, writes its recorded job row and task log, and sends the full
    payload to `ai-analysis`. The model gets the three texts whole.
  covers: [§14.2 Legacy response, §9 Legacy job type]
  advice: Leave the Legacy path as it was. It is the control of every comparison, and the way back.
- id: EV-LEGACY-2
  source: M-AI-05 §8.1
  level: frozen
  says: Legacy writes the matching lifecycle status beside each of its four statuses.
  covers: [§8.1 pending, §8.1 processing, §8.1 completed, §8.1 failed]
  advice: Write both columns with every change of status.
- id: EV-LEGACY-3
  source: M-AI-05 §1, §5, §6
  level: frozen
  says: >-
    Legacy writes one result and a focus item for each weakness, all uncut, with no snapshot or artifact. Invalid
    output or a refused result fails the job.
  covers: [§5 Legacy result, §6 no artifact in Legacy, §11.1 trigger, §11.1 count]
  advice: Leave the Legacy worker as it was.
- id: EV-LEGACY-4
  source: M-AI-05 §5, §11.1
  level: frozen
  says: >-
    Legacy keeps its quirks: the base is `unknown`, neither jobs nor focus items are de-duplicated, and a focus
    item that fails is swallowed.
  covers: [§5 findings 1 to 4, §11.1 field values, §11.1 no de-duplication, §11.1 failure]
  advice: Fix these in the unified path only, or a rollback no longer restores the old behaviour.
- id: EV-LEGACY-5
  source: M-AI-05 §12.1
  level: frozen
  says: Legacy makes the same cards, with no item and none for two empty lists, and swallows a failure to make them.
  covers: [§12.1 every point, §12.3 knowledgeItemId]
  advice: Leave Legacy's subscriber as it was.
- id: EV-LEGACY-6
  source: M-AI-05 §1, §14.3
  level: safety
  says: Legacy too refuses a missing field, hides other users' jobs and keeps the token out of its payload.
  ruling: "E1, E19: both paths share authentication and ownership checks"
  advice: Put these checks in front of the router.
- id: EV-LEGACY-7
  source: M-AI-05 §1
  level: convention
  says: A Legacy job whose lease has expired is run again.
  ruling: "E11: both paths share the rescuer"
  advice: Keep Legacy's payload with its job, so that the rescuer can send it again.
- id: EV-LEGACY-8
  source: M-AI-05 §1
  level: frozen
  says: A Legacy job pauses for 1 s before its second attempt and 2 s before its third.
  advice: >-
    Keep the queue's exponential backoff. If the target file shortens it, set `legacy_backoff_seconds` under
    [packs.evaluation].
- id: EV-LEGACY-9
  source: M-AI-05 §4.1
  level: convention
  says: Legacy too stores U+0000 and half an emoji in an output as U+FFFD.
  ruling: "E14: text that PostgreSQL cannot store is replaced"
  advice: Replace both in the summary and in every item of the four lists.
