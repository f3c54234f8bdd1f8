- id: EV-HTTP-1
  source: M-AI-05 §14.1, §14.2
  level: frozen
  says: A valid submission gets 201 with the new job's `jobId` and the status `queued`.
  covers: [§14.1 request, §14.2 unified response, §14.3 normal submission]
  advice: >-
    Keep Legacy's two fields. `engineMode` and `lifecycleStatus` are optional, and are then `unified` and `queued`.
- id: EV-HTTP-2
  source: M-AI-05 §14.1, §14.3
  level: frozen
  says: A required field that is missing or not a string gets 400 with `message` and `error`, and no job.
  covers: [§14.3 missing parameter]
  advice: Check the title, the content and the explanation before anything is written.
- id: EV-HTTP-3
  source: M-AI-05 §14.3
  level: frozen
  says: Without a validly signed, unexpired token that names a user, submitting and reading get 401.
  covers: [§14.3 unauthenticated]
  advice: Verify the signature with a fixed algorithm, the expiry and `sub`, and answer with `message` and `error`.
- id: EV-HTTP-4
  source: M-AI-05 §2, §10.3, §14.3
  level: frozen
  says: >-
    When unified creation fails, the answer is 500 with `message` and `errorCode`, no job of either engine
    remains, and the same request then succeeds.
  covers: [§14.3 unified creation fails, §10.3 no fallback]
  advice: Write job, snapshot and outbox row in one transaction, and never call Legacy from its error handler.
- id: EV-HTTP-5
  source: M-AI-05 §14.1
  level: safety
  says: A request that holds U+0000 or half of a surrogate pair gets 400 and no job.
  ruling: "E14: text that PostgreSQL cannot store is refused at the door"
  advice: Check every string of the body for both. A schema library lets them through.
- id: EV-HTTP-6
  source: M-AI-05 §14.3
  level: safety
  says: A body that is not a usable JSON object gets a client error, never 500, and no job.
  advice: Turn every failure to decode or parse the body, deep nesting included, into a 4xx answer.
- id: EV-HTTP-7
  source: M-AI-05 §14.3
  level: convention
  says: >-
    A blank, mistyped or over-long field gets 400 with its name, a body over 5 MiB gets 413 before it is read,
    and a token needs an expiry and a usable user id. A chapter of a textbook fits, and unknown fields are ignored.
  advice: Give each field a type and a generous limit, and check Content-Length before reading the body.
- id: EV-HTTP-8
  source: M-AI-05 §8.3
  level: safety
  says: Another user's job is 404, like one that does not exist.
  ruling: "E1: every read is filtered by owner"
  advice: Look a job up by its id and the caller's user together.
- id: EV-HTTP-9
  source: M-AI-05 §8.3
  level: convention
  says: >-
    The result route returns the output of a job that succeeded, and each paged list has the caller's rows once.
    Jobs can be listed by status.
  advice: Filter each list by the caller, and page by position with a cursor.
- id: EV-HTTP-10
  source: M-AI-05 §1
  level: convention
  says: A user over the rate limit gets 429 with `Retry-After` and no job, while other users are served.
  advice: Key the limit by the token's user, and apply it before the job is created.

- id: EV-IDEM-1
  source: M-AI-05 §7.2, §7.3
  level: frozen
  says: A repeated submission gets 200 with the same job, and no second job, snapshot, outbox row or model call.
  ruling: "E2: with no submissionId, the key is derived from the request"
  covers: [§7.2 same submissionId, §7.3 random value, §7.3 JWT, §14.3 duplicate submission]
  advice: Derive a missing submissionId from the user and the request alone, never from a token or a random value.
- id: EV-IDEM-2
  source: M-AI-05 §7.1, §7.2
  level: frozen
  says: A new identifier or a changed text never returns the old job, and never overwrites its result.
  ruling: "E2: an edit under the same identifiers is a new job or 409"
  covers: [§7.1 derived submissionId, §7.2 new explanation]
  advice: >-
    Hash the whole explanation with the other fields as a JSON array, not a prefix or a joined text. Keep a hash of
    the request to tell a repeat from a reused submissionId.
- id: EV-IDEM-3
  source: M-AI-05 §7.1
  level: safety
  says: Two users who send the same identifiers get a job each.
  ruling: "E1: a key is unique for each user"
  advice: Put the unique constraint on (user, key), and look a duplicate up by both.
- id: EV-IDEM-4
  source: M-AI-05 §7.2
  level: frozen
  says: Of eight simultaneous identical submissions one gets 201 and seven get 200, all with one job.
  ruling: "E3: the losers of the race get the winner's job, not an error"
  covers: [§7.2 concurrent submissions]
  advice: Insert with ON CONFLICT DO NOTHING, then read the existing job in a separate statement.
- id: EV-IDEM-5
  source: M-AI-05 §7.1, §7.3
  level: frozen
  says: The key is `feynman:<submissionId>`. A derived one is the same at another time and holds no explanation.
  covers: [§7.1 format, §7.3 timestamp, §7.3 full explanation]
  advice: Derive the submissionId as a hash of the request, and prefix it.
- id: EV-IDEM-6
  source: M-AI-05 §15
  level: frozen
  says: >-
    A submission repeated across a switch of mode, in either direction, gets 200 with its first job and runs
    nothing, whether that job is queued, running, succeeded or failed.
  ruling: "E6: both engines record the key"
  covers: [§15.3c no re-entry into Legacy]
  advice: Store the user, the key and the engine with every job, and look there before either engine creates one.
- id: EV-IDEM-7
  source: M-AI-05 §7.1
  level: convention
  says: >-
    Padding does not make a submission new, an edited answer is a new job, and a reused submissionId is 409. A derived
    submissionId is the hash of [1, user, sessionId, answerId, knowledgeItemId, title, content, explanation].
  ruling: "E2: the derived key is a hash of the trimmed request"
  advice: Trim each field before hashing, and compare the request's hash when a given submissionId comes again.
