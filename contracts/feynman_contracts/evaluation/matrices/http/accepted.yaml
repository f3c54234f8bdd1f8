# M-AI-05 §14. A row changes a valid body: `set` adds or replaces fields, `omit` removes one, `repeat` makes a
# long text, and `raw` is the whole body. `engine` is unified unless it is given.
- {id: the required fields, clause: EV-HTTP-1}
- {id: with sessionId and answerId, clause: EV-HTTP-1, set: {sessionId: s1, answerId: a1}}
- {id: with an unknown field, clause: EV-HTTP-7, set: {client: ios}}
- {id: a chapter of a textbook,
   clause: EV-HTTP-7, repeat: {knowledgeItemContent: [光合作用。, 20000], knowledgeItemTitle: [题, 300]}}
- {id: legacy, clause: EV-LEGACY-1, engine: legacy, exactly: [jobId, status]}
