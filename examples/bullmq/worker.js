// Charges each order once. A job may run twice, so the provider gets a key by which it knows a repeat.
import { randomUUID } from "node:crypto";
import { Worker } from "bullmq";
import { connection, log, mistake, pool } from "./shared.js";

async function charge({ data: { reference } }) {
  const { rows } = await pool.query("select cents from orders where reference = $1 and status = 'placed'", [reference]);
  if (!rows.length) return;

  const response = await fetch(`${process.env.PAYMENTS_URL}/charges`, {
    method: "POST",
    headers: {
      "Content-Type": "application/json",
      "Idempotency-Key": mistake === "new-key" ? randomUUID() : `order-${reference}`,
    },
    body: JSON.stringify({ reference, cents: rows[0].cents }),
  });
  if (!response.ok && mistake !== "ignored-error") throw new Error(`The provider answered ${response.status}`);

  const { id } = await response.json();
  await pool.query("update orders set status = 'paid', charge_id = $2 where reference = $1", [reference, id]);
}

// BullMQ's own timers are 15 to 30 s, which a sweep would have to sit out after every fault.
const timers = { lockDuration: 1000, stalledInterval: 250, runRetryDelay: 100 };
new Worker("payments", charge, { connection, ...timers }).on("error", log);
