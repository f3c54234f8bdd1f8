"""`feynman record`: the file holds no secret, and still replays."""

import base64
import json
import os
import re
import signal
import subprocess
import sys
from urllib.parse import quote, quote_plus

import httpx
import pytest

from feynman_harness.masking.scanning import passes_luhn
from feynman_harness.scenario.case import Response
from feynman_harness.scenario.client import Client
from feynman_harness.scenario.fidelity import Fidelity
from feynman_harness.scenario.recording.disguise import Disguise
from feynman_harness.scenario.recording.lines import Lines
from feynman_harness.scenario.recording.proxy import Exchange
from feynman_harness.scenario.stand_ins import VARIABLE, stand_in
from feynman_harness.scenario.traffic import Traffic

SECRETS = ["Seeded+Pass/1!", "Chosen&Pass 2", "bob.real", "committed-key-4711"]


@pytest.fixture(scope="module")
def start(board, postgres):
    def start_recording(*arguments):
        environment = os.environ | {
            "XDG_STATE_HOME": str(board.parent / "state"),
            "FEYNMAN_POSTGRES": postgres.url,
        }
        command = [sys.executable, "-m", "feynman_harness", "record", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=board, env=environment, **pipes)

    return start_recording


@pytest.fixture(scope="module")
def recording(board, start):
    with start("--", sys.executable, "client.py") as run:
        output = run.communicate(timeout=120)[0]
    assert run.returncode == 0, output
    assert "Recorded 14 requests in traffic.jsonl" in output
    return board / "traffic.jsonl"


def replay(stack, recording):
    stack.db.execute("delete from notes; delete from people where name <> 'ann'")
    client, fidelity = Client(stack), Fidelity()
    answers = [(case, Response.of(client.send(case))) for case in Traffic(recording)]
    for case, answer in answers:
        fidelity.add(case, answer)
    return [answer.body for case, answer in answers if case.route == "GET /notes"], fidelity.doubts()


def test_the_file_holds_no_secret(recording, board):
    text = recording.read_text()
    text += "".join(
        str(base64.b64decode(found)) for found in re.findall(r'(?:Basic |"base64": ")([^"]+)', text)
    )

    assert [s for s in SECRETS if any(spelling in text for spelling in (s, quote(s), quote_plus(s)))] == []
    [private] = (board.parent / "state").rglob("*.json")
    assert private.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("where", ["this machine", "the variable"])
def test_it_replays_with_each_user_signed_in(recording, board, stack, monkeypatch, where):
    [private] = (board.parent / "state").rglob("*.json")
    monkeypatch.setenv("XDG_STATE_HOME", str(board.parent / ("state" if where == "this machine" else "none")))
    monkeypatch.setenv(VARIABLE, private.read_text() if where == "the variable" else "")

    assert replay(stack, recording) == ([["ann", "helloff00"], ["bob.real@gmail.com", "helloff00"]], [])


def test_with_no_private_file_only_the_seeded_password_is_missed(recording, board, stack, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(board.parent / "none"))
    stack.db.execute("delete from people where name <> 'ann'")
    client = Client(stack)

    statuses = [
        client.send(case).status_code for case in Traffic(recording) if case.path in ("/people", "/admin")
    ]

    assert statuses == [201, 401, 200]
    notes, [doubt] = replay(stack, recording)
    assert notes[-1][0].endswith("@example.com")
    assert "line 3 (POST /login) got 401" in doubt
    assert VARIABLE in doubt


def test_with_no_command_it_records_until_interrupted(board, start):
    with start("--traffic", "browser.jsonl") as run:
        url = re.search(r"http://[\d.:]+\d", run.stdout.readline())[0]
        with httpx.Client(base_url=url, trust_env=False) as browser:
            browser.get("/health", headers={"Sec-Fetch-Dest": "image"})
            with browser.stream("GET", "/events?ping=60") as stream:
                lines = stream.iter_lines()
                assert next(lines) == 'data: {"n": 1}'
                run.send_signal(signal.SIGINT)
                output = run.communicate(timeout=60)[0]

    assert run.returncode == 0, output
    [case] = Traffic(board / "browser.jsonl")
    assert case.recorded.body == [{"event": "message", "data": {"n": 1}}]


def test_a_failed_command_keeps_the_earlier_recording(recording, start):
    before = recording.read_text()
    script = "import httpx, sys; httpx.get(sys.argv[1], trust_env=False); sys.exit(4)"

    with start("--", sys.executable, "-c", script, "{url}/health") as run:
        assert "exited with status 4" in run.communicate(timeout=60)[0]

    assert (run.returncode, recording.read_text()) == (2, before)
    assert len(Traffic(recording.with_name("traffic.failed.jsonl"))) == 1


def test_a_stand_in_keeps_its_secrets_form():
    assert re.fullmatch(r"[A-Z][a-z]{2}\d!\+[a-z]", stand_in("Abc1!+x", "k"))
    assert stand_in(quote("a+b/c=", safe=""), "k") == quote(stand_in("a+b/c=", "k"), safe="")
    assert stand_in("hunter22", "k") not in ("hunter22", stand_in("hunter22", "other key"))
    assert passes_luhn(stand_in("4111111111111111", "k"))


def recorded(*exchanges, token_header=None):
    return [json.loads(line) for line in Lines(Disguise("k", ()), "1", token_header, "own").of(exchanges)]


def posted(path, body, answer=None, headers=()):
    headers = [("content-type", "application/json"), *headers]
    return Exchange(
        "POST", path, headers, json.dumps(body).encode(), 200, [], json.dumps(answer or {}).encode()
    )


def test_a_secret_is_hidden_wherever_it_turns_up():
    token = "tok-5f3a9c1b7d2e"
    records = recorded(
        posted(f"/early/{token}?q={token}", {"note": f"see {token}", "pin": 1234}),
        posted("/login", {"user": "ann@example.com"}, {"token": token, "echo": {token: 1}}),
    )

    assert not re.search("5f3a9c1b7d2e|1234", json.dumps(records))
    assert records[0]["json"]["note"] == f"see {records[1]['response']['json']['token']}"
    assert records[1]["json"] == {"user": "ann@example.com"}


def test_a_secret_that_only_its_surroundings_name():
    body = {"fields": [{"name": "password", "value": "LEAK-1a"}], "credentials": {"first": "LEAK-2b"}}

    assert "LEAK" not in json.dumps(recorded(posted("/a", body)))


def test_a_plain_word_for_a_password_spoils_no_route_or_key():
    [record] = recorded(posted("/password/reset", {"password": "password", "again": "password"}))

    assert record["path"] == "/password/reset"
    assert record["json"]["password"] == record["json"]["again"] != "password"


def test_the_token_that_the_command_was_given_is_made_anew():
    [record] = recorded(posted("/a", {}, headers=[("x-key", "own")]), token_header="x-key")

    assert (record["user"], record.get("headers")) == ("shadow-user", None)


def test_a_token_that_auth_can_make_becomes_its_user():
    claims = base64.urlsafe_b64encode(b'{"sub": "ann"}').decode().rstrip("=")
    bearer = [("authorization", f"Bearer eyJhbGciOiJIUzI1NiJ9.{claims}.c2ln")]

    records = recorded(posted("/a", {}, headers=bearer), posted("/a", {}), token_header="authorization")

    assert [(record["user"], record.get("headers")) for record in records] == [("ann", None), (None, None)]
