// A service whose requests share one Redis connection. It looks whether a seat is free, and then takes it.
const { Redis } = require("ioredis");

const redis = new Redis(process.env.REDIS_URL);
const take = process.env.FLAW
  ? async () => !(await redis.get("seat")) && redis.set("seat", "taken")
  : async () => !(await redis.get("seat")) && redis.set("seat", "taken", "NX");

require("node:http")
  .createServer(async (request, response) => response.writeHead(request.method === "GET" || (await take()) ? 200 : 403).end())
  .listen(process.env.PORT, "127.0.0.1");
