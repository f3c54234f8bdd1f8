# Where job queues keep their own records. Recovery leaves traces there that no clean run can teach: attempts,
# errors and leases. What a job does is judged by the rows and calls that it leads to.
# A pattern names tables as reports do: `schema.table` outside `public`, and `redis.` before a key's name.
pg-boss: ["pgboss.*"]
graphile-worker: ["graphile_worker.*"]
Procrastinate: ["procrastinate_*", "*.procrastinate_*"]
pgqueuer: ["pgqueuer", "pgqueuer_*", "*.pgqueuer", "*.pgqueuer_*"]
BullMQ: ["bullmq.*", "redis.bull:*", "redis.{bull}:*"]
Oban: ["oban_*", "*.oban_*"]
River: ["river_job", "river_leader", "river_queue", "river_client*", "*.river_job", "*.river_leader", "*.river_queue"]
GoodJob: ["good_jobs", "good_job_*"]
Solid Queue: ["solid_queue_*"]
Delayed Job: ["delayed_jobs"]
Que: ["que_jobs", "que_lockers", "que_values"]
Celery: ["celery_taskmeta", "celery_tasksetmeta", "django_celery_results_*", "django_celery_beat_*", "kombu_*",
         "redis.celery", "redis.celery-task*", "redis._kombu.*", "redis.unacked", "redis.unacked_*"]
DBOS: ["dbos.*"]
Hangfire: ["hangfire.*"]
Quartz: ["qrtz_*"]
pgmq: ["pgmq.*"]
RQ: ["redis.rq:*"]
asynq: ["redis.asynq:*"]
arq: ["redis.arq:*"]
Dramatiq: ["redis.dramatiq:*", "redis.dramatiq-results:*"]
Resque: ["redis.resque:*"]
# Sidekiq's keys have no prefix, so only those that a service is unlikely to have of its own are here.
Sidekiq: ["redis.queue:default", "redis.queues", "redis.retry", "redis.processes", "redis.stat:processed*", "redis.stat:failed*"]
