- id: EV-OUT-1
  source: M-AI-05 §4.1, §4.3
  level: frozen
  says: A reply becomes a result exactly when the output schema accepts it, and is stored as the schema parses it.
  ruling: "E5: JavaScript's meaning holds, so 85.0 is an integer, \"85\" is not, and null is not missing"
  covers: [§4.1 every field, §4.3 schema rules, §4.3 score range, §4.3 empty object, §4.3 items over 500]
  advice: Coerce nothing, fill in missing lists, drop unknown keys, and change no text.
- id: EV-OUT-2
  source: M-AI-05 §4.3
  level: frozen
  says: >-
    A blank summary, two empty lists, a code block or an order to a model is refused. A lesson that mentions code
    is not.
  ruling: "E15: a field is refused for a fenced block or an unquoted order, not for its words"
  covers: [§4.3 blank summary, §4.3 both lists empty, §4.3 instructions and code blocks, §4.3 markdown wrapping]
  advice: Apply the business rules after the schema, to the summary and to every item of the four lists.
- id: EV-OUT-3
  source: M-AI-05 §4.2
  level: frozen
  says: Each consumed field reaches its column of the result whole, even at its limit. The raw result keeps every field.
  covers: [§4.2 score, §4.2 summary, §4.2 strengths, §4.2 weaknesses, §4.2 suggestions, §4.2 blindSpots,
    §4.2 clarityLevel, §4.2 isBeginnerFriendly, §4.2 analogyQuality, §4.2 jargonUsage]
  advice: Map the fields as Legacy does. `score` is the result's mastery score.
- id: EV-OUT-4
  source: M-AI-05 §2, §4.3
  level: convention
  says: >-
    Repair removes an outer fence, prose, a leading think block and trailing commas. It never closes, coerces or
    chooses, and never alters valid JSON.
  ruling: "E15: the edge cases of repair"
  advice: Parse first and repair only what fails. A general repair library completes cut-off replies.
- id: EV-OUT-5
  source: M-AI-05 §4.1
  level: safety
  says: U+0000 or half an emoji from the provider strands no job, and in an output is stored as U+FFFD.
  ruling: "E14: text that PostgreSQL cannot store is replaced"
  advice: Replace both in model output and in error text before writing them.
- id: EV-OUT-6
  source: M-AI-05 §4.1
  level: convention
  says: Lengths are counted in UTF-16 units, so an emoji counts twice.
  ruling: "E5: as zod counted before 4.5"
  advice: Count UTF-16 units, not code points.
- id: EV-OUT-7
  source: M-AI-05 §4.3
  level: frozen
  says: The output has no `sourceReferences`, so no reference validator is needed.
  ruling: "E21: the waiver of the validator ends when the field appears"
  covers: [§4.3 reference validator]
  advice: If the schema has gained the field, validate each reference against the snapshot and replace this clause.

- id: EV-MODEL-1
  source: M-AI-05 §2, §3.2
  level: frozen
  says: One authenticated call takes the three texts whole to the primary tier, after a system prompt that is free of them.
  advice: Take the tier from the definition, and keep the learner's text out of the system message.
- id: EV-MODEL-2
  source: M-AI-05 §1, U-5
  level: frozen
  says: >-
    While the provider answers other calls, a job has three attempts, each with up to three retries of a passing
    provider error. Invalid output costs an attempt.
  ruling: "E16: retries do not multiply beyond twelve calls"
  advice: Retry 429, 5xx and broken replies in the gateway, and leave invalid output to the job's attempts.
- id: EV-MODEL-3
  source: M-AI-05 §1
  level: frozen
  says: 400, 401, 402, 422 and `content_filter` fail the job after one call.
  ruling: "E16: final errors are not retried"
  advice: Mark these errors as final, for the gateway and for the job.
- id: EV-MODEL-4
  source: M-AI-05 §5
  level: frozen
  says: Every call to the provider has a usage row, also when it fails or its result is rolled back.
  ruling: "E16: usage is written outside the projector's transaction"
  covers: [§5 UsageLog]
  advice: Write the row in the gateway, for each call, on a connection of its own.
- id: EV-MODEL-5
  source: M-AI-05 §1
  level: convention
  says: A call that only sends keep-alive lines is ended at `LLM_DEADLINE_SECONDS`.
  ruling: "E16: one deadline for a call with its retries"
  advice: Put a total deadline on the call. A read timeout never fires while blank lines arrive.
- id: EV-OUTAGE-1
  source: M-AI-05 §1, U-5
  level: convention
  says: >-
    While the provider is down for all, a job waits in `queued` and spends no attempt. It runs when the provider is
    back, or fails after `JOB_OUTAGE_HOURS`.
  ruling: "E16: attempts are for one job's trouble"
  advice: Before an attempt counts, ask the provider something that holds nothing of the job. If that fails too, wait.
- id: EV-MODEL-6
  source: M-AI-05 §1
  level: convention
  says: >-
    Only `stop` is an answer. `length` costs an attempt. The gateway retries any other ending, and uses all three
    retries.
  advice: Check `finish_reason` before the content, even when the content parses.
- id: EV-MODEL-7
  source: M-AI-05 §1
  level: convention
  says: >-
    Retries alternate between the preferred model and the fallback, and so do the first calls of a job's attempts. A
    usage row names the model that answered.
  advice: Choose the route by the numbers of the attempt and the retry, and take the model's name from the reply.
