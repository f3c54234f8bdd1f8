from feynman_harness.channels.step import Step, Transaction
from feynman_harness.trial.background import learn_background

POLL = "update jobs set taken = true where not taken"


def steps(sql, *times, wrote=False):
    return [Step(1, 1, Transaction(), sql, False, wrote=wrote, finished_at=time) for time in times]


def test_what_goes_on_to_the_end_is_a_loop_and_a_run_at_the_boot_counts():
    seen = [*steps(POLL, 15), *steps("select a from b", 1, 2, 16), *steps("select c from d", 0.1, 0.2, 0.9)]

    assert learn_background(seen, 0, 16.5, at_boot=[POLL]).periods == {POLL: 15, "select a from b": 14}


def test_work_that_was_left_over_from_the_start_is_no_heartbeat():
    beat = "update workers set seen = now()"
    seen = [*steps(POLL, 0.5, 1, wrote=True), *steps(POLL, 1.5, 9, 10), *steps(beat, 3, 6, 9, wrote=True)]

    assert learn_background(seen, 0, 10).heartbeats == {beat}


def test_a_loop_concerns_the_tables_that_it_names_or_else_any():
    call = "select fetch_job()"
    background = learn_background([*steps(POLL, 1, 2), *steps(call, 1, 2)], 0, 2)

    assert background.loops_for(["queue.jobs"], ["queue.jobs", "orders"]).keys() == {POLL, call}
    assert background.loops_for(["orders"], ["queue.jobs", "orders"]).keys() == {call}
