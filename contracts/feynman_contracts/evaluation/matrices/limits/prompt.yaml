# M-AI-05 §1 and §2: both engines give the model the three texts whole.
- {id: unified, clause: EV-MODEL-1}
- {id: legacy, clause: EV-LEGACY-1, engine: legacy}
