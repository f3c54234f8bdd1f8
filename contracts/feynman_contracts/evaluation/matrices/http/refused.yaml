# Each gets one of its statuses, 400 by default, and writes nothing. `names` is a word that the message holds.
- {id: no title, clause: EV-HTTP-2, omit: knowledgeItemTitle}
- {id: no content, clause: EV-HTTP-2, omit: knowledgeItemContent}
- {id: no explanation, clause: EV-HTTP-2, omit: userExplanation}
- {id: an empty object, clause: EV-HTTP-2, raw: '{}'}
- {id: a null title, clause: EV-HTTP-2, set: {knowledgeItemTitle: null}}
- {id: a number as explanation, clause: EV-HTTP-2, set: {userExplanation: 42}}
- {id: a list as content, clause: EV-HTTP-2, set: {knowledgeItemContent: [text]}}

- {id: U+0000 in the explanation, clause: EV-HTTP-5, set: {userExplanation: "a\0b"}}
- {id: U+0000 in sessionId, clause: EV-HTTP-5, set: {sessionId: "s\0"}}
- id: half an emoji
  clause: EV-HTTP-5
  raw: '{"knowledgeItemTitle": "t\ud83d", "knowledgeItemContent": "c", "userExplanation": "e"}'

- {id: no body, clause: EV-HTTP-6, raw: '', statuses: &any_refusal [400, 413, 415, 422]}
- {id: cut-off JSON, clause: EV-HTTP-6, raw: '{"knowledgeItemTitle": "t', statuses: *any_refusal}
- {id: a JSON array, clause: EV-HTTP-6, raw: '[]', statuses: *any_refusal}
- {id: JSON null, clause: EV-HTTP-6, raw: 'null', statuses: *any_refusal}
- {id: not UTF-8, clause: EV-HTTP-6, raw: !!binary /3v+fQ==, statuses: *any_refusal}
- {id: absurd nesting, clause: EV-HTTP-6, nesting: 40000, statuses: *any_refusal}

- {id: a missing field is named, clause: EV-HTTP-7, omit: userExplanation, names: userExplanation}
- {id: an empty title, clause: EV-HTTP-7, set: {knowledgeItemTitle: ''}, names: knowledgeItemTitle}
- {id: a blank explanation, clause: EV-HTTP-7, set: {userExplanation: " \u3000\uFEFF\n"}, names: userExplanation}
- {id: a number as answerId, clause: EV-HTTP-7, set: {answerId: 7}, names: answerId}
- {id: a blank submissionId, clause: EV-HTTP-7, set: {submissionId: ' '}, names: submissionId}
- {id: a huge submissionId, clause: EV-HTTP-7, repeat: {submissionId: [x, 10000]}, names: submissionId}
- {id: a huge title, clause: EV-HTTP-7, repeat: {knowledgeItemTitle: [x, 100000]}, names: knowledgeItemTitle}
- {id: a huge content, clause: EV-HTTP-7, repeat: {knowledgeItemContent: [x, 900000]}, names: knowledgeItemContent}
- {id: a huge explanation, clause: EV-HTTP-7, repeat: {userExplanation: [x, 900000]}, names: userExplanation}

- {id: legacy without explanation, clause: EV-LEGACY-6, engine: legacy, omit: userExplanation}
