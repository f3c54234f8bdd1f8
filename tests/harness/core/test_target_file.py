import subprocess
import sys

import pytest

from feynman_harness.errors import UsageError
from feynman_harness.process import Process
from feynman_harness.runner.catalogue import catalogue, contract_hash
from feynman_harness.target import placeholders
from feynman_harness.target.file import load_target
from feynman_harness.target.pack import packs_of, relations_of

RULE = '[[rules]]\nid = "N-1"\nsays = "s"\nnever = "select"\n'


def load(notes):
    target = load_target(str(notes))
    packs = packs_of(target)
    return target.model_dump(), catalogue(target, packs), relations_of(target, packs)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("start =", "strat =", "service.strat: unknown key. Did you mean 'start'?"),
        ("[service]", "[Service]", "Service: unknown key. Did you mean 'service'?"),
        ("[auth]", "[auth]\nconventions = true", "auth.conventions: unknown key. It belongs at the top"),
        ("[service]", 'ready = "GET /"\n[service]', "ready: unknown key. It belongs under 'service'"),
        ('["{python} service.py"]', '"python service.py"', "service.start: must be a list"),
        ('["{python} service.py"]', "[]", "service.start: must not be empty"),
        ("GET /health", "/health", 'service.ready: must be a method and a path, such as "GET /health"'),
        (
            "{database_url}",
            "{databse_url}",
            "unknown placeholder {databse_url}. Did you mean 'database_url'?",
        ),
        ("schema.sql", "shema.sql", "seed: there is no file 'shema.sql'"),
        ('["pack"]', '["evalution"]', "Did you mean 'evaluation'?"),
        ('name = "notes"', "name = notes", "is not valid TOML: Invalid value (at line 1, column 8)"),
        ('name = "notes"', "name = " + "[" * 100_000, "nested"),
        (None, RULE.replace("[[rules]]", "[rules]"), "Write [[rules]], with double brackets"),
        (None, RULE + 'when = "later"', "rules[1].when: Input should be 'always' or 'settled'"),
        (None, RULE, "two clauses or rules have the id 'N-1'"),
        (
            None,
            '[relations]\nnotes = "select"',
            "relations.notes: no pack in `contracts` reads it. Did you mean 'note'?",
        ),
        (None, "[packs.notes]\nmaping = 1", "packs.notes.maping: unknown key. Did you mean 'mapping'?"),
        (None, '[[races]]\noperations = ["a", "b"]', "there is no operation 'a'"),
        (None, '[[waivers]]\nclause = "N-1"\nowner = "o"\nreason = "r"', "waivers[1].expires: is required"),
        (None, '[[operations]]\nname = "n"\nrequest.path = "http://example.com/"', "without a host"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_named(notes, edit, old, new, message):
    edit("feynman.toml", old, new)

    with pytest.raises(UsageError) as refusal:
        load(notes)

    assert message in str(refusal.value)


def test_a_repeated_yaml_key_is_refused(notes, edit):
    edit("pack/pack.yaml", None, "title: Again\n")

    with pytest.raises(UsageError, match="repeats the key 'title'"):
        load(notes)


def test_files_as_windows_saves_them_mean_the_same(notes, edit):
    clean = load(notes)
    edit("feynman.toml", "GET /health", "get  /health")
    edit("pack/clauses/notes.yaml", "frozen", "Frozen")
    for file in [notes / "feynman.toml", *notes.rglob("*.yaml")]:
        file.write_bytes(b"\xef\xbb\xbf\r\n" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))

    assert load(notes) == clean


def test_utf16_is_refused_by_name(notes):
    file = notes / "feynman.toml"
    file.write_text(file.read_text(), encoding="utf-16")

    with pytest.raises(UsageError, match="Save it as UTF-8"):
        load(notes)


def test_the_contract_hash_follows_the_matrices_and_not_the_service(notes, edit):
    def current():
        target = load_target(str(notes))
        return contract_hash(target, packs_of(target))

    original = current()
    edit("feynman.toml", "service.py", "other.py")
    assert current() == original
    edit("pack/matrices/statuses.yaml", "400", "201")
    assert current() != original


def test_a_missing_default_file_never_falls_back_to_the_reference(run, notes):
    (notes / "feynman.toml").unlink()

    done = run("verify")

    assert done.status == 2
    assert "There is no feynman.toml" in done.output


@pytest.mark.parametrize("command", ["printf %s {user}", 'printf %s "{user}"', "printf %s '{user}'"])
def test_a_value_in_a_command_stays_text(command):
    value = """a b'c"d $(echo x) `echo y` ; * {port} \\"""
    argv, variables = placeholders.shell_command(command, {"user": value})

    assert subprocess.check_output(argv, env=variables, text=True) == value


def test_stopping_a_command_waits_for_the_service_and_not_just_its_shell(tmp_path):
    program = "import signal as s; s.signal(15, lambda *_: exit(9)); print(1, flush=True); s.pause()"
    argv, env = placeholders.shell_command(f"true && {{python}} -c '{program}'", {"python": sys.executable})

    with Process("service", argv, tmp_path / "log", env=env) as process:
        process.wait_until_up(process.log)

        assert process.stop() == 9


def test_other_braces_are_left_alone():
    assert placeholders.fill('${HOME} {"a": 1} {{port}} {port}', {"port": "1"}) == '${HOME} {"a": 1} {port} 1'
