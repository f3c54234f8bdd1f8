import { randomBytes } from "node:crypto";
import { createServer, STATUS_CODES } from "node:http";
import jwt from "jsonwebtoken";
import { z } from "zod";
import { first, hash, log, pool, storable, transaction } from "./shared.js";

const text = z.string().min(1).refine((value) => value === storable(value), "Holds a character that cannot be stored");
const Submission = z.object({
  knowledgeItemTitle: text, knowledgeItemContent: text, userExplanation: text,
  knowledgeItemId: text.optional(), submissionId: text.optional(), sessionId: text.optional(), answerId: text.optional(),
});
const DEFINITION = {
  promptKey: "feynman-evaluation", promptVersion: "1.0.0", modelTier: "primary",
  inputSchemaVersion: "1.0.0", outputSchemaVersion: "1.0.0",
};

const refusal = (status, message) => Object.assign(new Error(message), { refusedWith: status });

function authenticate(request) {
  try {
    const token = request.headers.authorization.replace(/^Bearer /, "");
    return text.parse(jwt.verify(token, process.env.JWT_SECRET, { algorithms: ["HS256"] }).sub);
  } catch {
    throw refusal(401, "A valid token is required");
  }
}

async function readSubmission(request) {
  const chunks = [];
  let size = 0;
  for await (const chunk of request) if ((size += chunk.length) <= 2 ** 20) chunks.push(chunk);
  if (size > 2 ** 20) throw refusal(413, "The body is over 1 MiB");
  try {
    return Submission.parse(JSON.parse(Buffer.concat(chunks)));
  } catch (error) {
    throw refusal(400, error.issues?.map((issue) => `${issue.path}: ${issue.message}`).join("; ") ?? "Not JSON");
  }
}

async function findItem(userId, body) {
  const { rows } = await pool.query(
    `select id, "knowledgeBaseId", (select coalesce(jsonb_agg(jsonb_build_object('title', title, 'summary', summary)
       order by id), '[]') from "ReferenceMaterial" where "knowledgeItemId" = item.id) as "references"
     from "KnowledgeItem" item where "userId" = $1 and (id = $2 or $2 is null and title = $3 and content = $4)`,
    [userId, body.knowledgeItemId, body.knowledgeItemTitle, body.knowledgeItemContent]);
  if (body.knowledgeItemId && !rows.length) throw refusal(404, "No such knowledge item");
  return rows.length === 1 ? rows[0] : { knowledgeBaseId: "unknown", references: [] };
}

async function submit(userId, body) {
  const { sessionId, answerId, submissionId = hash([userId, body]), ...texts } = body;
  const item = await findItem(userId, body);
  const snapshot = {
    ...texts, ...DEFINITION, userId, submissionId,
    knowledgeItemId: item.id, knowledgeBaseId: item.knowledgeBaseId, referenceMaterials: item.references,
  };
  const [jobId, key] = [randomBytes(16).toString("hex"), `feynman:${submissionId}`];
  return transaction(async (db) => {
    const isNew = await first(db,
      `insert into "AiAnalysisJob" (id, "userId", "idempotencyKey", "requestHash", "targetId")
       values ($1, $2, $3, $4, $5) on conflict do nothing returning id`, jobId, userId, key, hash(body), item.id);
    if (!isNew) {
      const job = await first(db, `select * from "AiAnalysisJob" where "userId" = $1 and "idempotencyKey" = $2`, userId, key);
      if (job.requestHash !== hash(body)) throw refusal(409, "This submissionId was used for other content");
      return [200, { jobId: job.id, status: job.status === "pending" ? "queued" : job.status }];
    }
    const createdAt = new Date().toISOString().replace(/\.\d+/, "");
    await db.query(`insert into "AiJobSnapshot" values ($1, $2, $3)`, [jobId, { ...snapshot, createdAt }, hash(snapshot)]);
    await db.query(`insert into "OutboxEvent" ("eventType", payload) values ('ai.job.enqueue', $1)`, [{ jobId }]);
    return [201, { jobId, status: "queued", engineMode: "unified", lifecycleStatus: "queued" }];
  });
}

async function route(request) {
  const line = `${request.method} ${request.url}`;
  if (line === "GET /health") return [200, await first(pool, "select 'up' as database")];
  const userId = authenticate(request);
  if (line === "POST /api/ai-analysis/feynman") return submit(userId, await readSubmission(request));
  const jobId = line.match(/^GET \/api\/ai-analysis\/(\w+)(\/status)?$/)?.[1];
  const job = await first(pool,
    `select id as "jobId", status, "errorMessage", "validatedOutput" as result
     from "AiAnalysisJob" where id = $1 and "userId" = $2`, jobId, userId);
  if (!job) throw refusal(404, "No such job");
  return [200, job];
}

function explain(error) {
  const status = error.refusedWith;
  if (status) return [status, { message: error.message, error: STATUS_CODES[status] }];
  log(error);
  return [500, { message: "The request failed. Send it again.", errorCode: "INTERNAL" }];
}

createServer(async (request, response) => {
  const [status, body] = await route(request).catch(explain);
  response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(body));
}).listen(process.env.PORT, "127.0.0.1");
