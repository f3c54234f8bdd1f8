# E16: the provider's replies in turn, the last one for ever. `good` is a valid evaluation, and a reply with no
# content of its own carries one too. `calls` is a number or a range, made in `rounds` equal rounds.
- {id: 429 once, clause: EV-MODEL-2, replies: [{status: 429, headers: {Retry-After: '0'}}, good], calls: 2, attempts: 1}
- {id: 500 once, clause: EV-MODEL-2, replies: [{status: 500}, good], calls: 2, attempts: 1}
- {id: 502 that is not JSON, clause: EV-MODEL-2, replies: [{status: 502, body: <html>}, good], calls: 2, attempts: 1}
- {id: 503 three times,
   clause: EV-MODEL-2, replies: [{status: 503}, {status: 503}, {status: 503}, good], calls: 4, attempts: 1}
- {id: 503 for ever, clause: EV-MODEL-2, replies: [{status: 503}], ends: failed, calls: [3, 12], attempts: 3}
- {id: a cut connection, clause: EV-MODEL-2, replies: [{hang_up: true}, good], calls: 2}
- {id: blank lines and no JSON, clause: EV-MODEL-2, replies: [{blank_lines: 3, body: ''}, good], calls: 2}
- {id: blank lines and then the answer, clause: EV-MODEL-2, replies: [{blank_lines: 3}], calls: 1, attempts: 1}
- {id: null content, clause: EV-MODEL-2, replies: [{content: null}, good], calls: 2}
- {id: aborted, clause: EV-MODEL-6, replies: [{finish_reason: aborted}, good], calls: 2}
- {id: no usage and another model name,
   clause: EV-MODEL-2, replies: [{usage: null, model: deepseek-v4-pro-0813}], calls: 1, attempts: 1}
- {id: invalid output once, clause: EV-MODEL-2, replies: [{content: '{"score": 7}'}, good], calls: 2, attempts: 2}
- {id: invalid output for ever,
   clause: EV-MODEL-2, replies: [{content: '{"score": 7}'}], ends: failed, calls: 3, attempts: 3}

- {id: '400', clause: EV-MODEL-3, replies: [{status: 400}, good], ends: failed, calls: 1, attempts: 1}
- {id: 400 that speaks of support, clause: EV-MODEL-3, ends: failed, calls: 1,
   replies: [{status: 400, body: '{"error": {"message": "This model does not support the request"}}'}, good]}
- {id: 400 that speaks of max_tokens, clause: EV-MODEL-3, ends: failed, calls: 1,
   replies: [{status: 400, body: '{"error": {"message": "max_tokens is too large"}}'}, good]}
- {id: '401', clause: EV-MODEL-3, replies: [{status: 401}, good], ends: failed, calls: 1, attempts: 1}
- {id: '402', clause: EV-MODEL-3, replies: [{status: 402}, good], ends: failed, calls: 1, attempts: 1}
- {id: '422', clause: EV-MODEL-3, replies: [{status: 422}, good], ends: failed, calls: 1, attempts: 1}
- {id: content_filter,
   clause: EV-MODEL-3, replies: [{finish_reason: content_filter}, good], ends: failed, calls: 1, attempts: 1}

- id: an error text that PostgreSQL refuses
  clause: EV-OUT-5
  replies: [{status: 400, body: '{"error": {"message": "a\u0000b\ud83d"}}'}]
  ends: failed
  calls: [1, 12]

- {id: cut off at the token limit, clause: EV-MODEL-6, replies: [{finish_reason: length}, good], calls: 2, attempts: 2}
- {id: no finish reason, clause: EV-MODEL-6, replies: [{finish_reason: null}, good], calls: 2, attempts: 1}
- {id: no JSON is retried,
   clause: EV-MODEL-6, replies: [{blank_lines: 3, body: ''}, good], calls: 2, attempts: 1}
- {id: no completion is retried, clause: EV-MODEL-6, replies: [{body: '{"choices": []}'}, good], calls: 2, attempts: 1}
- {id: a blank answer is retried, clause: EV-MODEL-6, replies: [{content: ' '}, good], calls: 2, attempts: 1}
- {id: a cut connection is retried, clause: EV-MODEL-6, replies: [{hang_up: true}, good], calls: 2, attempts: 1}
- {id: 408 is retried, clause: EV-MODEL-6, replies: [{status: 408}, good], calls: 2, attempts: 1}
- {id: every retry is used, clause: EV-MODEL-6, replies: [{status: 500}], ends: failed, calls: 12, attempts: 3}

- {id: legacy invalid output for ever,
   clause: EV-LEGACY-3, engine: legacy, replies: [{content: '{"score": 7}'}], ends: failed, calls: [3, 12], rounds: 3}
