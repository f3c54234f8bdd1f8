# Drawn mutants that no check kills, by id, and why none should.

# Equivalent: the engine behaves as before.
'424d1e83': FastAPI reads a response model from attributes whatever `from_attributes` says.
'22707ed9': "`>= 'running'` also admits succeeded jobs, but their lease is null and so never expired."
'bb7db100': Every caller of Policy passes its own `poll_interval`.
'c132f351': Every caller of Policy passes its own `claim_timeout`.
'3468741d': The limit of an outage is met one microsecond later.
'e7c50691': A provider starts out held until the time -1, which is as long past as 0.
'10567494': An unreadable Retry-After becomes a wait of -1 s, which is over as soon as one of 0 s.

# Outside the contracts: tuning that they do not name.
'39e20479': An idle connection to the provider is kept for 16 s, not 15.
'5c080529': BullMQ's `stalledInterval` grows by 0.1%.
'2491187a': A failed dispatch or call for cards is first retried after 2 s, not 1.
'9c3cd42a': If a relay's very first round fails, its backoff starts one step later.
'0612a338': After a database error, a relay's backoff starts one step later.
'e68012f1': A Retry-After date that has passed is waited on for 1 s.
'57bd0f25': After a crash, all expired events are retried before the others, not by turns with them.
'7ab56db0': The longest Retry-After that is honoured is 3,601 s, not 3,600.
'a5e797a6': Under a deadline of a few seconds, a probe of the provider gets 4 s, not 5.

# Outside the contracts: words for an operator.
'cff59e39': The OpenAPI page calls the webhook's body optional.
'c4909345': The OpenAPI page lists a status wrongly.
'9266feb8': A metric's label and a log field swap `created` and `repeated`.
'fc9e279c': A 200 with no JSON is retried as before, under the error code `model_unreachable`.
'6bd18d97': A 429 or 5xx with no usable Retry-After is retried as before, under the error code `model_unreachable`.
'afb2480a': The same, for a Retry-After date that overflows.
'ff83d77c': A receiver that compresses its refusal, though asked not to, has it stored decompressed.
'a6713194': An unusable JWT_SECRET still stops the engine at start, with another message.

# Outside the contracts: a state that the engine never writes.
'ef718cd8': A job whose snapshot was deleted by hand fails after three attempts, not one. It calls no model.
