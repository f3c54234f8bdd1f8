# The engine's contract-bearing modules, and the suites that judge a mutant in each. The likeliest and cheapest
# suite is first. A new module that implements a clause belongs here.
canonical.py: evaluation/snapshot evaluation/idempotency
text.py: evaluation/http evaluation/limits evaluation/output
evaluation/definitions.py: evaluation/gateway evaluation/states evaluation/migration
evaluation/executor.py: evaluation/gateway evaluation/snapshot
evaluation/knowledge.py: evaluation/snapshot evaluation/limits
evaluation/legacy.py: evaluation/effects evaluation/cards evaluation/states evaluation/limits
evaluation/output.py: evaluation/output
evaluation/products.py: evaluation/effects evaluation/cards
evaluation/projector.py: evaluation/effects evaluation/states evaluation/crashes evaluation/races
evaluation/review_cards.py: evaluation/cards evaluation/limits
evaluation/router.py: evaluation/idempotency evaluation/snapshot evaluation/states evaluation/migration
evaluation/snapshot.py: evaluation/snapshot
evaluation/submission.py: evaluation/idempotency
evaluation/validation.py: evaluation/cards evaluation/output evaluation/limits
http/auth.py: evaluation/http evaluation/states evaluation/limits
http/bodies.py: evaluation/http evaluation/limits
http/evaluations.py: evaluation/http evaluation/snapshot evaluation/states evaluation/idempotency evaluation/migration
jobs/creation.py: evaluation/idempotency evaluation/states evaluation/http
jobs/dispatcher.py: evaluation/states evaluation/cards
jobs/queue.py: evaluation/states evaluation/delays evaluation/recovery
jobs/rescuer.py: evaluation/recovery evaluation/delays
jobs/runner.py: evaluation/gateway evaluation/states evaluation/delays evaluation/recovery
jobs/store.py: evaluation/states evaluation/gateway evaluation/recovery evaluation/races
llm/gateway.py: evaluation/gateway evaluation/delays
llm/outage.py: evaluation/gateway evaluation/delays
llm/provider.py: evaluation/gateway evaluation/delays
llm/repair.py: evaluation/output
callbacks/delivery.py: callbacks/delivery callbacks/events callbacks/timers
callbacks/dialog.py: callbacks/events callbacks/duplicates
callbacks/events.py: callbacks/events callbacks/delivery
callbacks/intents.py: callbacks/events
callbacks/message.py: callbacks/webhook callbacks/events callbacks/limits
callbacks/ordering.py: callbacks/delivery callbacks/claims callbacks/duplicates callbacks/races
callbacks/signature.py: callbacks/webhook callbacks/events
http/callbacks.py: callbacks/webhook callbacks/duplicates
outbox/policy.py: callbacks/delivery callbacks/claims
outbox/relay.py: callbacks/delivery callbacks/claims callbacks/workers evaluation/delays callbacks/lifecycle
outbox/store.py: callbacks/claims callbacks/delivery callbacks/workers callbacks/races
