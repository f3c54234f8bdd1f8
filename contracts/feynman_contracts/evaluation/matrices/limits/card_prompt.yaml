# M-AI-05 §1 and §4.2: the call for cards is given the summary, the strengths and the weaknesses.
- {id: unified, clause: EV-CARD-1}
- {id: legacy, clause: EV-LEGACY-5, engine: legacy}
