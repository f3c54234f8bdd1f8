# M-AI-05 §12.3: the card that the model writes, and the row that it becomes.
- id: unified
  clause: EV-CARD-2
  card: {frontText: 问, backText: 答, difficulty: hard}
  values: &card {front_text: 问, back_text: 答, difficulty: hard, status: active, interval_days: 1,
    ease_factor: 2.5, repetition_count: 0, lapse_count: 0, schedule_state: new}
- id: no difficulty
  clause: EV-CARD-2
  card: {frontText: 问, backText: 答}
  values: {difficulty: normal}
- id: legacy
  clause: EV-LEGACY-5
  engine: legacy
  card: {frontText: 问, backText: 答, difficulty: hard}
  values: {<<: *card, knowledge_item_id: null}
