# The weaknesses of one learner's evaluations in turn, and the titles of all their focus items afterwards.
- {id: a recurring weakness, clause: EV-FOCUS-2, outputs: [[甲, 乙], [乙, 丙]], titles: [甲, 乙, 丙]}
- {id: repeated in one output, clause: EV-FOCUS-2, outputs: [[甲, 甲, 乙]], titles: [甲, 乙]}
- {id: padded and blank, clause: EV-FOCUS-2, outputs: [[" 甲\u3000", 甲, '', ' ']], titles: [甲]}
- {id: alike but not equal, clause: EV-FOCUS-2, outputs: [[Light, "100%"], [light, "100_"]],
  titles: [Light, light, "100%", "100_"]}
- {id: legacy keeps duplicates, clause: EV-LEGACY-4, engine: legacy, outputs: [[甲, 甲], [甲]], titles: [甲, 甲, 甲]}
