# M-AI-05 §6 and E8: the weaknesses of one learner's evaluations in turn, and the artifacts of the last job.
- {id: result alone, outputs: [[]], focus_items: []}
- {id: a focus item for each weakness, outputs: [[甲, 乙, 丙]], focus_items: [甲, 乙, 丙]}
- {id: a repeated weakness counts once, outputs: [[甲, 甲]], focus_items: [甲]}
- {id: a recurring weakness points at the existing item, outputs: [[甲, 乙], [乙, 丙]], focus_items: [乙, 丙]}
