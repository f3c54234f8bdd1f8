// node bullmq_jobs.js URL PROTOCOL: a worker, and a job for each line of input. A job pushes its line to `done`.
const { createInterface } = require("node:readline");
const { Queue, Worker } = require("bullmq");
const { Redis } = require("ioredis");

const [url, protocol] = process.argv.slice(2);
const connection = new Redis(url, { protocol: Number(protocol), maxRetriesPerRequest: null });
const queue = new Queue("mail", { connection });

new Worker("mail", (job) => connection.rpush("done", job.data.line), { connection });
createInterface({ input: process.stdin }).on("line", (line) => queue.add("send", { line }));
