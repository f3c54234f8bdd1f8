# M-AI-05 §11.1 and §11.2: a title is the whole weakness, which may have 500 characters.
- {id: unified, clause: EV-FOCUS-1}
- {id: legacy, clause: EV-LEGACY-3, engine: legacy}
