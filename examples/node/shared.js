import { createHash } from "node:crypto";
import pg from "pg";

// An error's detail may quote the row that caused it, so only the message is logged.
export const log = (error) => console.error(error.message);

export const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
pool.on("error", log).on("connect", (client) => client.on("error", log));

export const first = async (db, sql, ...values) => (await db.query(sql, values)).rows[0];

export async function transaction(work) {
  const db = await pool.connect();
  try {
    await db.query("begin");
    const result = await work(db);
    await db.query("commit");
    db.release();
    return result;
  } catch (error) {
    db.release(true); // closing the connection rolls back
    throw error;
  }
}

// M-AI-05 §3.4: sorted keys, no null members, trimmed strings.
function canonical(key, value) {
  if (typeof value === "string") return value.trim();
  if (value?.constructor !== Object) return value;
  const keys = Object.keys(value).filter((name) => value[name] !== null);
  return Object.fromEntries(keys.sort().map((name) => [name, value[name]]));
}

export const hash = (value) => createHash("sha256").update(JSON.stringify(value, canonical)).digest("hex");

// PostgreSQL stores neither U+0000 nor half of a surrogate pair.
export const storable = (text) => text.replace(/[\0\p{Surrogate}]/gu, "\uFFFD");
