# M-AI-05 §4.1 and §4.2: an output with every text and list at its limit, and the score at either end.
- {id: score 100, clause: EV-OUT-3, score: 100}
- {id: score 0, clause: EV-OUT-3, score: 0}
- {id: legacy score 100, clause: EV-LEGACY-3, engine: legacy, score: 100}
- {id: legacy score 0, clause: EV-LEGACY-3, engine: legacy, score: 0}
