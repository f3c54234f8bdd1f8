# The paged lists, and the field of an item that holds its id.
- {id: jobs, path: /api/ai-analysis, relation: job, key: jobId}
- {id: focus items, path: /api/focus-items, relation: focus_item, key: id}
- {id: review cards, path: /api/review-cards, relation: review_card, key: id}
