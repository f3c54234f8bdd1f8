- id: EV-SNAP-1
  source: M-AI-05 §3.1
  level: frozen
  says: Each of the snapshot's fourteen fields has the whole value of its source, however long.
  ruling: "E19: the learner's text is not altered"
  covers: [§3.1 userId, §3.1 knowledgeItemId, §3.1 knowledgeItemTitle, §3.1 knowledgeItemContent,
    §3.1 userExplanation, §3.1 referenceMaterials, §3.1 knowledgeBaseId, §3.1 submissionId, §3.1 promptKey,
    §3.1 promptVersion, §3.1 modelTier, §3.1 inputSchemaVersion, §3.1 outputSchemaVersion, §3.1 createdAt]
  advice: >-
    Take the user from the token, the base and the summaries of references from the stored item, and the versions
    from the definition. Cut `createdAt` to the second.
- id: EV-SNAP-2
  source: M-AI-05 §3.2, §3.3
  level: frozen
  says: >-
    A snapshot has no other field, and holds no credential, prompt text, provider address, profile, other item or
    full reference.
  ruling: "E19: redaction is an allow-list"
  covers: [§3.2 system prompt, §3.2 model credentials, §3.2 provider configuration, §3.3 JWT, §3.3 cookie,
    §3.3 model key, §3.3 DATABASE_URL, §3.3 REDIS_URL, §3.3 user profile, §3.3 whole knowledge base]
  advice: Build the snapshot field by field. Never copy the request, its headers or a whole row into it.
- id: EV-SNAP-3
  source: M-AI-05 §3.3, §3.4
  level: frozen
  says: Equal input has one `contentHash` in two databases and at different seconds, and other input has another.
  ruling: "E4: createdAt is stored and left out of the hash"
  covers: [§3.3 timestamp, §3.4 rule 1, §3.4 rule 3, §3.4 rule 4, §3.4 rule 5]
  advice: Sort keys and references, trim as JavaScript does, and keep times and generated ids out of the hash.
- id: EV-SNAP-4
  source: M-AI-05 §3.4
  level: convention
  says: "`contentHash` and `outputHash` are the SHA-256, in hex, of compact canonical JSON without null members."
  ruling: "E4: the algorithm"
  covers: [§3.4 rule 2, §3.4 rule 6]
  advice: Compare your function with `feynman_engine.evaluation.snapshot.content_hash`.
- id: EV-SNAP-5
  source: M-AI-05 §3.1, U-2
  level: safety
  says: >-
    A submission is about the caller's item that it names, or else the caller's only item with that title and
    content, or else none, with the base `unknown`. Naming another user's item is 404.
  ruling: "E7: an item is never found by title alone, or among other users' items"
  advice: Filter both look-ups by the caller, and use a match only when it is the only one.
- id: EV-SNAP-6
  source: M-AI-05 §2
  level: frozen
  says: Every attempt sends the model what the snapshot holds, even after the reference material is edited.
  advice: Build the prompt from the snapshot, not from the live tables.
- id: EV-SNAP-7
  source: M-AI-05 §3.1, §3.2
  level: convention
  says: A job whose snapshot pins an unknown prompt version fails without a call under another version.
  ruling: "E20: prompt versions are immutable"
  advice: Look the prompt up by the snapshot's version, and keep old versions.

- id: EV-SECRET-1
  source: M-AI-05 §3.3
  level: frozen
  says: >-
    No token, cookie, model key or database password reaches a table, a queue, a log, a prompt or a
    response, on success or on error.
  ruling: "E19: no credential leaves its place"
  advice: Log no headers or connection URLs, and never store a provider's error text, which can echo the key.
- id: EV-SECRET-2
  source: M-AI-05 §3.3
  level: convention
  says: Logs name the job and hold neither the learner's text nor the model's. The signing key is nowhere.
  advice: Log an error's type and code. A database's message quotes the row, and a driver's the parameters.
