# M-AI-05 §13.2: the relation that refuses its writes. Nothing that the projector writes may remain.
- {id: result, refuses: result}
- {id: focus item, refuses: focus_item}
- {id: artifact, refuses: artifact}
- {id: job update, refuses: job, rows_holding: succeeded}
