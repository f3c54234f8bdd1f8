# M-AI-05 §12.1 and §13.2: how the call for cards fails.
- {id: the provider refuses, clause: EV-CARD-3, reply: {status: 400}}
- {id: the reply is not cards, clause: EV-CARD-3, reply: {content: '{"cards": [7]}'}}
- {id: legacy, clause: EV-LEGACY-5, engine: legacy, reply: {status: 400}}
