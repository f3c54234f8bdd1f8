// Usage: write.js URL simple|extended transaction|autocommit. Prints ok, the SQLSTATE, or cut.
const { Client } = require("pg");

async function main([url, protocol, mode]) {
  const client = new Client({ connectionString: url });
  client.on("error", () => {});
  await client.connect();
  try {
    if (mode === "transaction") await client.query("begin");
    for (const n of [1, 2]) {
      const { rows } = await (protocol === "simple"
        ? client.query(`insert into t values (${n}) returning n`)
        : client.query({ name: "add", text: "insert into t values ($1) returning n", values: [n] }));
      if (rows[0].n !== n) return "wrong row";
    }
    if (mode === "transaction") await client.query("commit");
    return "ok";
  } catch (error) {
    if (!error.severity) return "cut";
    await client.query("commit"); // saves the rows if the error was only pretended
    return error.code;
  } finally {
    await client.end();
  }
}

main(process.argv.slice(2)).then(console.log);
