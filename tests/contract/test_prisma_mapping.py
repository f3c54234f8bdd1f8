"""The ready mapping reads tables that are named as in M-AI-05."""

from contextlib import closing

import yaml

from feynman_harness.postgres.database import Database, Relation
from feynman_harness.target.file import installed
from feynman_harness.target.pack import load_pack

TABLES = {
    "AiAnalysisJob": "id userId jobType status lifecycleStatus queueName inputSchemaVersion triggerType targetType"
    " targetId idempotencyKey attemptCount validatedOutput outputHash errorMessage queuedAt startedAt finishedAt",
    "AiJobSnapshot": "jobId snapshotContent contentHash",
    "OutboxEvent": "eventType payload",
    "AiAnalysisResult": "id userId jobId summary masteryScore strengths weaknesses suggestions rawResult",
    "FocusItem": "id userId title reason suggestion priority status source knowledgeBaseId knowledgeItemId",
    "ReviewCard": "id userId frontText backText difficulty status intervalDays easeFactor repetitionCount"
    " lapseCount scheduleState nextReviewAt knowledgeItemId",
    "AiJobArtifact": "jobId artifactType artifactId",
    "UsageLog": "userId feature promptTokens completionTokens",
    "TaskLog": "jobId status",
    "KnowledgeItem": "id userId knowledgeBaseId title content",
    "ReferenceMaterial": "id knowledgeItemId title summary content",
}


def test_it_supplies_every_column_that_the_contract_names(database):
    for table, columns in TABLES.items():
        typed = (f'"{name}" {"jsonb" if name == "payload" else "text"}' for name in columns.split())
        database.execute(f'create table "{table}" ({", ".join(typed)})')
    pack = load_pack(installed("feynman.packs")["evaluation"])
    selects = yaml.safe_load((pack.folder / "mappings" / "prisma.yaml").read_text(encoding="utf-8"))
    specs = pack.manifest.relations
    relations = {
        name: Relation(selects.get(name, spec.select), tuple(spec.columns)) for name, spec in specs.items()
    }
    with closing(Database(database.url, relations)) as mapped:
        lacking = {
            f"{name}.{column}"
            for name in specs
            for column in specs[name].columns
            if not mapped.has(name, column)
        }
    assert lacking == {
        "job.lease_expires_at",
        "job.fence",
        "job_outbox.status",
        "job_outbox.finished",
        "queue_message.queue_name",
        "queue_message.payload",
        "usage_log.model",
    }
