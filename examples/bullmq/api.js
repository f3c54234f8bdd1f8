// Takes an order, and leaves the payment to a BullMQ job.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { Queue } from "bullmq";
import { connection, log, mistake, pool } from "./shared.js";

const queue = new Queue("payments", {
  connection,
  defaultJobOptions: { attempts: 5, backoff: 50, removeOnComplete: true, removeOnFail: true },
});
queue.on("error", log);

const enqueue = (reference) => queue.add("charge", { reference }, { jobId: `order-${reference}` });

async function place({ reference, cents }) {
  if (mistake === "early-job") await enqueue(reference);
  const { rowCount } = await pool.query(
    "insert into orders (reference, cents) values ($1, $2) on conflict do nothing",
    [reference, cents],
  );
  if (rowCount && mistake !== "early-job") await enqueue(reference);
}

// No transaction spans PostgreSQL and Redis, so the row is the truth, and a job that went missing is added again.
async function enqueueOverdue() {
  const { rows } = await pool.query(
    "select reference from orders where status = 'placed' and placed_at < now() - interval '0.5 s'",
  );
  for (const { reference } of rows) await enqueue(reference);
}

if (mistake !== "lost-job" && mistake !== "early-job") setInterval(() => enqueueOverdue().catch(log), 250);

createServer(async (request, response) => {
  try {
    if (request.method === "POST" && request.url === "/orders") {
      await place(await json(request));
      response.statusCode = 202;
    } else if (request.url !== "/health") {
      response.statusCode = 404;
    }
  } catch (error) {
    log(error);
    response.statusCode = 500;
  }
  response.end();
}).listen(process.env.PORT, "127.0.0.1");
