"""What `--seed` governs."""

import re

import httpx

from feynman_harness.api import Lab
from feynman_harness.target.file import load_target
from tests.support.command import ROOT

DRAWS = """
from feynman_harness.api import chance

@clause('N-2')
def test_one():
    raise AssertionError(f"drew {chance.getrandbits(40)}")

@clause('N-2')
def test_other():
    raise AssertionError(f"drew {chance.getrandbits(40)}")
"""
UPSTREAM = '[[upstreams.bank.replies]]\nmethod = "POST"\npath = "/charges"\nbody = "{id}"\n'


def test_each_check_and_repeat_draws_its_own_values_and_a_replay_draws_them_again(run, edit):
    edit("pack/suites/notes.py", None, DRAWS)

    def draws(done):
        checks = [check for clause in done.report["clauses"] for check in clause["checks"]]
        return [drawn for check in checks for drawn in re.findall(r"drew (\d+)", check["detail"])[:1]]

    done = run("stability", "--clause", "N-2", "--count", "2", "--seed", "40", "--workers", "1")
    last = [finding for finding in done.report["findings"] if "test_other" in finding["item"]][-1]

    assert len(set(draws(done))) == 4
    assert re.search(r"drew \d+", last["summary"])[0] in run("replay", last["id"]).output


def test_an_upstreams_ids_follow_the_seed_and_never_repeat(notes, edit, postgres):
    edit("feynman.toml", None, UPSTREAM)

    def ids(seed):
        lab, drawn = Lab(load_target(str(notes)), postgres, seed=seed), []
        for _ in range(2):
            with lab.launch(roles=[]) as stack:
                drawn += [http.post(f"{stack.values['bank_url']}/charges").text for _ in range(2)]
        return drawn

    with httpx.Client(trust_env=False) as http:
        ids(0)  # builds the template, whose set-up has upstreams too
        first, again, other = ids(1), ids(1), ids(2)

    assert first == again
    assert len({*first, *other}) == 8


def test_the_packs_have_no_random_source_of_their_own():
    own_source = re.compile(r"^(import|from) (random|secrets)\b|uuid[1467]\b|urandom", re.MULTILINE)

    assert [file.name for file in ROOT.glob("contracts/**/*.py") if own_source.search(file.read_text())] == []
