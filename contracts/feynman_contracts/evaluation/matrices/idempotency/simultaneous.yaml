# M-AI-05 §7.2 and E3: identical requests, sent at once.
- {id: with a submissionId, fields: {submissionId: sub-1}, requests: 8}
- {id: with a derived key, fields: {sessionId: s1, answerId: a1}, requests: 8}
