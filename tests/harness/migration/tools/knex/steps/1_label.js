exports.config = { transaction: process.env.STEP !== "no-transaction" };

exports.up = (knex) =>
  knex.schema.alterTable("users", (table) => {
    table.text("label");
    if (process.env.STEP === "faulty") {
      table.index("label");
      table.dropColumn("city");
    }
  });

exports.down = async () => {};
