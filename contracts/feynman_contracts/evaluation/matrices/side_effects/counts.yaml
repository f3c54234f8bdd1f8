# M-AI-05 §5, §11 and §12: what one evaluation leaves behind. `engine` is unified unless it is given.
- {id: result, clause: EV-EFFECT-1, weaknesses: [甲, 乙], relation: result, rows: 1}
- {id: result with no weakness, clause: EV-EFFECT-1, weaknesses: [], relation: result, rows: 1}
- {id: no focus item, clause: EV-FOCUS-1, weaknesses: [], relation: focus_item, rows: 0}
- {id: ten focus items, clause: EV-FOCUS-1, weaknesses: [a, b, c, d, e, f, g, h, i, j], relation: focus_item, rows: 10}
- {id: legacy result, clause: EV-LEGACY-3, engine: legacy, weaknesses: [甲], relation: result, rows: 1}
- {id: legacy no focus item, clause: EV-LEGACY-3, engine: legacy, weaknesses: [], relation: focus_item, rows: 0}
- {id: legacy ten focus items,
   clause: EV-LEGACY-3, engine: legacy, weaknesses: [a, b, c, d, e, f, g, h, i, j], relation: focus_item, rows: 10}
- {id: legacy no snapshot, clause: EV-LEGACY-3, engine: legacy, weaknesses: [甲], relation: snapshot, rows: 0}
- {id: legacy no artifact, clause: EV-LEGACY-3, engine: legacy, weaknesses: [甲], relation: artifact, rows: 0}
