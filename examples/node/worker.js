// The outbox is the queue. A worker leases an event by moving its availableAt, so a dead worker's event comes back.
import { setTimeout as sleep } from "node:timers/promises";
import { evaluate, Refused } from "./model.js";
import { first, hash, log, pool, transaction } from "./shared.js";

const { LEASE_SECONDS = 30, POLL_MS = 500 } = process.env;
const [MOST_ATTEMPTS, MOST_JOBS] = [3, 16];
const running = new Set();

const claim = () => first(pool,
  `with event as (
     update "OutboxEvent" set "availableAt" = now() + make_interval(secs => $1) where id = (
       select id from "OutboxEvent" where "processedAt" is null and "availableAt" <= now() and id <> all($2)
       order by "availableAt" limit 1 for update skip locked)
     returning id, payload->>'jobId' as "jobId")
   update "AiAnalysisJob" job set "lifecycleStatus" = 'running', "startedAt" = now(), "attemptCount" = "attemptCount" + 1
   from event join "AiJobSnapshot" using ("jobId") where job.id = event."jobId"
   returning job.id, "userId", "attemptCount", event.id as "eventId", "snapshotContent" as snapshot`,
  LEASE_SECONDS, [...running]);

/** Ends an attempt, unless a later one has taken over. The event is locked before the job, as in a claim. */
const conclude = (job, state, errorMessage, write) => transaction(async (db) => {
  await db.query(`select from "OutboxEvent" where id = $1 for update`, [job.eventId]);
  const ours = await first(db,
    `update "AiAnalysisJob" set "lifecycleStatus" = $3, "errorMessage" = $4,
       "finishedAt" = case when $3 <> 'queued' then now() end
     where id = $1 and "attemptCount" = $2 and "lifecycleStatus" = 'running' returning "finishedAt"`,
    job.id, job.attemptCount, state, errorMessage);
  if (!ours) return;
  await write?.(db);
  await db.query(`update "OutboxEvent" set "availableAt" = now(), "processedAt" = $2 where id = $1`,
    [job.eventId, ours.finishedAt]);
});

async function project(db, { id, userId, snapshot }, output) {
  const resultId = `ar_${id.slice(0, 24)}`;
  const lists = [output.strengths, output.weaknesses, output.suggestions].map((list) => JSON.stringify(list));
  await db.query(`insert into "AiAnalysisResult" values ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
    [resultId, userId, id, output.summary, output.score, ...lists, output]);
  // Sorted, so that two jobs of one user cannot deadlock.
  const titles = [...new Set(output.weaknesses.map((text) => text.trim()).filter(Boolean))].sort();
  const { rows: items } = await db.query(
    `insert into "FocusItem" ("userId", title, "knowledgeBaseId", "knowledgeItemId") select $1, unnest($2::text[]), $3, $4
     on conflict ("userId", title, source) do update set status = 'open' returning id`,
    [userId, titles, snapshot.knowledgeBaseId, snapshot.knowledgeItemId]);
  await db.query(
    `insert into "AiJobArtifact" select $1, 'analysis_result', $2 union select $1, 'focus_item', unnest($3::text[])`,
    [id, resultId, items.map((item) => item.id)]);
  await db.query(`update "AiAnalysisJob" set "validatedOutput" = $2, "outputHash" = $3 where id = $1`,
    [id, output, hash(output)]);
}

async function attempt(job) {
  const renew = `update "OutboxEvent" set "availableAt" = now() + make_interval(secs => $2) where id = $1`;
  const heartbeat = setInterval(() => pool.query(renew, [job.eventId, LEASE_SECONDS]).catch(log), LEASE_SECONDS * 300);
  try {
    if (job.attemptCount > MOST_ATTEMPTS) throw new Refused("Its workers keep dying");
    const output = await evaluate(job.snapshot);
    await conclude(job, "succeeded", null, (db) => project(db, job, output));
  } catch (error) {
    const isFinal = error instanceof Refused || job.attemptCount >= MOST_ATTEMPTS;
    await conclude(job, isFinal ? "failed" : "queued", error.message).catch(log);
  } finally {
    clearInterval(heartbeat);
    running.delete(job.eventId);
  }
}

for (;;) {
  const job = running.size < MOST_JOBS && (await claim().catch(log));
  if (job) {
    running.add(job.eventId);
    attempt(job);
  } else await sleep(Number(POLL_MS));
}
