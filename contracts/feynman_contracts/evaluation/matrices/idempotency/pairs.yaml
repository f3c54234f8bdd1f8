# M-AI-05 §7. Two requests in turn: both have the fields of `both`, and the second also those of `second`.
# `append` adds to the end of a field, so the two texts share their beginning.
- {id: the same submissionId, clause: EV-IDEM-1, both: {submissionId: sub-1}, outcome: [same job]}
- {id: the same session and answer, clause: EV-IDEM-1, both: {sessionId: s1, answerId: a1}, outcome: [same job]}
- {id: no identifier at all, clause: EV-IDEM-1, outcome: [same job]}
- {id: a new token, clause: EV-IDEM-1, new_token: true, outcome: [same job]}

- {id: a new submissionId,
   clause: EV-IDEM-2, both: {submissionId: sub-1}, second: {submissionId: sub-2}, outcome: [new job]}
- {id: a new answerId,
   clause: EV-IDEM-2, both: {sessionId: s1, answerId: a1}, second: {answerId: a2}, outcome: [new job]}
- {id: a new sessionId,
   clause: EV-IDEM-2, both: {sessionId: s1, answerId: a1}, second: {sessionId: s2}, outcome: [new job]}
- id: identifiers that join to one text
  clause: EV-IDEM-2
  both: {sessionId: 'a:b', answerId: c}
  second: {sessionId: a, answerId: 'b:c'}
  outcome: [new job]
- {id: a long explanation with a new ending,
   clause: EV-IDEM-2, long: true, append: {userExplanation: 。}, outcome: [new job]}
- {id: another title, clause: EV-IDEM-2, append: {knowledgeItemTitle: 二}, outcome: [new job]}
- {id: another content, clause: EV-IDEM-2, append: {knowledgeItemContent: 。}, outcome: [new job]}
- id: an edit under the same session and answer
  clause: EV-IDEM-2
  both: {sessionId: s1, answerId: a1}
  append: {userExplanation: 。}
  outcome: [new job, conflict]
- {id: an edit under the same submissionId,
   clause: EV-IDEM-2, both: {submissionId: sub-1}, append: {userExplanation: 。}, outcome: [new job, conflict]}

- {id: another user with the same submissionId,
   clause: EV-IDEM-3, both: {submissionId: sub-1}, other_user: true, outcome: [new job]}
- {id: another user with the same session and answer,
   clause: EV-IDEM-3, both: {sessionId: s1, answerId: a1}, other_user: true, outcome: [new job]}

- {id: padding alone, clause: EV-IDEM-7, append: {userExplanation: "\u3000\n"}, outcome: [same job]}
- {id: a reused submissionId is a conflict,
   clause: EV-IDEM-7, both: {submissionId: sub-1}, append: {userExplanation: 。}, outcome: [conflict]}
- {id: an edited answer is a new job,
   clause: EV-IDEM-7, both: {sessionId: s1, answerId: a1}, append: {userExplanation: 。}, outcome: [new job]}

- {id: legacy twice, clause: EV-LEGACY-4, engine: legacy, both: {sessionId: s1, answerId: a1}, outcome: [new job]}
