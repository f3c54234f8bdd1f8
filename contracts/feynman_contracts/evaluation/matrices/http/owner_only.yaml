# Another user asks for a finished job.
- {id: status, clause: EV-HTTP-8, path: /api/ai-analysis/$id/status}
- {id: result, clause: EV-HTTP-8, path: /api/ai-analysis/$id}
- {id: legacy status, clause: EV-LEGACY-6, engine: legacy, path: /api/ai-analysis/$id/status}
- {id: legacy result, clause: EV-LEGACY-6, engine: legacy, path: /api/ai-analysis/$id}
