- id: MIGRATION-DATA
  source: Schema migration
  level: safety
  says: >-
    The migration gets through the old variant's rows, and the new variant starts on the result. No row, value,
    or unique, foreign-key, check or not-null constraint is lost.
  advice: >-
    Change tables in place, or copy before you drop. If the loss is meant, accept the finding with
    `feynman accept`.

- id: MIGRATION-RERUN
  source: Schema migration
  level: safety
  says: Interrupted anywhere and run again, the migration ends with the schema and the rows of a clean run.
  advice: >-
    Commit each change together with the note that it is done. Make what cannot be in a transaction harmless
    to repeat.

- id: MIGRATION-LOCK
  source: Schema migration
  level: safety
  says: No transaction scans or rewrites an existing table while it holds a lock that blocks writes to it.
  advice: >-
    Write the statement in the safe way that the finding shows. If the service is stopped during the migration,
    set `online = false` under [migration].

- id: MIGRATION-ROLLING
  source: Schema migration
  level: safety
  says: On the migrated database, the old variant handles the traffic as it did before, new columns aside.
  advice: >-
    Only add while the old release runs, and take away in a later release. If the service is stopped during the
    migration, set `online = false` under [migration].
