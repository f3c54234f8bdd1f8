# M-AI-05 §5: a usage row for each call, whatever came of it.
- {id: one call, replies: [good], rows: 1}
- {id: a retried call, replies: [{status: 503}, good], rows: 2}
- {id: invalid output, replies: [{content: '{}'}, good], rows: 2}
- {id: a refused call, replies: [{status: 402}], rows: 1}
- {id: a projection that is rolled back, replies: [good, {status: 400}], refuses: result}
