# M-AI-05 §12.1: min(3, max(1, weaknesses)). The model always offers five.
- {id: no weakness, clause: EV-CARD-1, weaknesses: 0, cards: 1}
- {id: one weakness, clause: EV-CARD-1, weaknesses: 1, cards: 1}
- {id: two weaknesses, clause: EV-CARD-1, weaknesses: 2, cards: 2}
- {id: three weaknesses, clause: EV-CARD-1, weaknesses: 3, cards: 3}
- {id: four weaknesses, clause: EV-CARD-1, weaknesses: 4, cards: 3}
- {id: legacy no weakness, clause: EV-LEGACY-5, engine: legacy, weaknesses: 0, cards: 1}
- {id: legacy four weaknesses, clause: EV-LEGACY-5, engine: legacy, weaknesses: 4, cards: 3}
