# Required clauses that have no mutant here, and why.
SHADOW-SAME: >-
  It judges a target's own [shadow] table, which the reference target lacks. tests/harness/shadow plants
  changes in a small shop for it, and EV-SHADOW-1 has a mutant for the same comparison.
SHADOW-EXPECTED: >-
  It too judges a target's own [shadow] table. tests/harness/shadow makes it fail, and EV-SHADOW-2 to 8 have a
  mutant for the same comparison.
RACE-BLOCK: >-
  It judges a target's own [[races]], which the reference target lacks. CB-RACE-NO-WAIT is the same judgement
  under the pack's name, and has a mutant.
FAULT-EXIT: >-
  A sweep of the engine would pay a restart for every fault. tests/harness/faults/test_sweep.py plants the exit
  in a small shop, and requires this clause to fail.
FAULT-LOOP: >-
  A sweep of the engine would wait out its patience for every fault. tests/harness/faults/test_sweep.py plants a
  loop that dies in a small shop, and requires this clause to fail.
FAULT-OUTCOME: >-
  It judges a target's own operations, which the reference target lacks. tests/harness/faults/test_sweep.py makes it
  fail on a small shop.
RACE-OUTCOME: >-
  It judges a target's own races. tests/harness/faults/test_no_rule.py makes it fail on a small service.
RACE-ERROR: >-
  It too judges a target's own races. tests/harness/oracles/test_race_outcomes.py makes it fail on scripted histories.
MIGRATION-DATA: &corpus >-
  It judges a target's own migration, which the reference target does not declare.
  tests/harness/migration/corpus.yaml holds migrations that must fail it.
MIGRATION-LOCK: *corpus
MIGRATION-RERUN: &whole_check >-
  It too judges a target's own migration. tests/harness/migration/test_whole_check.py makes it fail.
MIGRATION-ROLLING: *whole_check
