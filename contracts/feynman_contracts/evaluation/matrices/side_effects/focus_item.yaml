# M-AI-05 §11.1 and §11.2. The submission is about the knowledge item $item, in the base $base.
- id: unified
  clause: EV-FOCUS-1
  values: {reason: '', suggestion: '', priority: normal, status: open, source: ai-analysis,
    knowledge_base_id: $base, knowledge_item_id: $item}
- id: legacy
  clause: EV-LEGACY-4
  engine: legacy
  values: {reason: '', suggestion: '', priority: normal, status: open, source: ai-analysis,
    knowledge_base_id: unknown, knowledge_item_id: null}
