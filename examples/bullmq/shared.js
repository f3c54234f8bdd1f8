import { Redis } from "ioredis";
import pg from "pg";

// Each variant of feynman.toml plants one mistake.
export const mistake = process.env.MISTAKE;

export const log = (error) => console.error(error.message);

export const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
pool.on("error", log).on("connect", (client) => client.on("error", log));

export const connection = new Redis(process.env.REDIS_URL, { maxRetriesPerRequest: null });
connection.on("error", log);
