// node push.js URL PROTOCOL: pushes to `mail` by a command, a transaction and a script, and says how each went.
const { Redis } = require("ioredis");

const [url, protocol] = process.argv.slice(2);
const options = { protocol: Number(protocol), retryStrategy: null, disconnectTimeout: 0 };
const ways = [
  (redis) => redis.rpush("mail", "command"),
  (redis) => redis.multi().rpush("mail", "transaction").exec(),
  (redis) => redis.eval("return redis.call('RPUSH', KEYS[1], 'script')", 1, "mail"),
];

(async () => {
  for (const push of ways) {
    const redis = new Redis(url, options).on("error", () => {});
    console.log(await push(redis).then(() => "ok", (error) => (/injected/.test(error.message) ? "error" : "cut")));
    redis.disconnect();
  }
})();
