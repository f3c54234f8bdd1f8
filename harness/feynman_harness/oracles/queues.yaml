# Where job queues keep their own records. Recovery leaves traces there that no clean run can teach: attempts,
# errors and leases. What a job does is judged by the rows and calls that it leads to.
# A pattern names tables as reports do: `schema.table` outside `public`.
pg-boss: ["pgboss.*"]
graphile-worker: ["graphile_worker.*"]
Procrastinate: ["procrastinate_*", "*.procrastinate_*"]
pgqueuer: ["pgqueuer", "pgqueuer_*", "*.pgqueuer", "*.pgqueuer_*"]
BullMQ: ["bullmq.*"]
Oban: ["oban_*", "*.oban_*"]
River: ["river_job", "river_leader", "river_queue", "river_client*", "*.river_job", "*.river_leader", "*.river_queue"]
GoodJob: ["good_jobs", "good_job_*"]
Solid Queue: ["solid_queue_*"]
Delayed Job: ["delayed_jobs"]
Que: ["que_jobs", "que_lockers", "que_values"]
Celery: ["celery_taskmeta", "celery_tasksetmeta", "django_celery_results_*", "django_celery_beat_*", "kombu_*"]
DBOS: ["dbos.*"]
Hangfire: ["hangfire.*"]
Quartz: ["qrtz_*"]
pgmq: ["pgmq.*"]
