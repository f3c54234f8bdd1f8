import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from feynman_engine.llm.settings import LlmSettings
from feynman_engine.settings import ApiSettings, Settings, SettingsError, WorkerSettings, load

SECRET = "hunter2"
GOOD = {"DATABASE_URL": "postgresql://engine@127.0.0.1:1/engine", "JWT_SECRET": "s" * 32}


@pytest.fixture
def environment(monkeypatch):
    def set_to(**variables):
        monkeypatch.setattr(os, "environ", {**GOOD, **variables})

    return set_to


def run_command(command, **variables):
    argv = [sys.executable, "-m", "feynman_engine", command]
    return subprocess.run(argv, env={**GOOD, **variables}, capture_output=True, text=True, timeout=120)


def test_the_defaults_are_the_frozen_and_safe_ones(environment):
    environment(FEYNMAN_ENGINE_MODE="")
    settings, worker = load(Settings), load(WorkerSettings)

    assert (settings.feynman_engine_mode, settings.host, settings.redis_url) == (None, "127.0.0.1", None)
    assert worker.job_lease_seconds + worker.rescue_interval_seconds < 45
    assert load(ApiSettings).feynman_rate_limit == "20/minute"


def test_case_and_stray_space_do_not_matter(environment):
    environment(FEYNMAN_ENGINE_MODE="Allowlist\r", FEYNMAN_UNIFIED_USERS=" u1, U2 ,,\r", LOG_LEVEL="DEBUG")
    settings = load(Settings)

    assert (settings.feynman_engine_mode, settings.log_level) == ("allowlist", "debug")
    assert settings.feynman_unified_users == {"u1", "U2"}


@pytest.mark.parametrize(
    ("group", "name", "value"),
    [
        (Settings, "DATABASE_URL", ""),
        (Settings, "DATABASE_URL", f"mysql://engine:{SECRET}@127.0.0.1/engine"),
        (Settings, "DATABASE_URL", f"postgresql://engine:{SECRET}%zz@127.0.0.1/engine"),
        (Settings, "DATABASE_URL", f"postgresql://engine:{SECRET}@127.0.0.1/engine?sslmod=require"),
        (Settings, "DATABASE_URL", f"postgresql://engine:pa@{SECRET}@127.0.0.1/engine"),
        (Settings, "DATABASE_URL", f"postgresql://engine:pa/{SECRET}@127.0.0.1/engine"),
        (Settings, "DATABASE_URL", f"postgresql://engine:12/{SECRET}@127.0.0.1/engine"),
        (Settings, "QUEUE_URL", f"amqp://:{SECRET}@127.0.0.1"),
        (Settings, "QUEUE_URL", f"redis://:{SECRET}/x@127.0.0.1"),
        (Settings, "QUEUE_URL", "redis://"),
        (Settings, "QUEUE_URL", "redis://127.0.0.1/first"),
        (Settings, "FEYNMAN_ENGINE_MODE", "unifed"),
        (Settings, "FEYNMAN_ENGINE_MODE", "allowlist"),
        (Settings, "DATABASE_POOL_SIZE", "0"),
        (ApiSettings, "JWT_SECRET", ""),
        (ApiSettings, "JWT_SECRET", SECRET),
        (ApiSettings, "JWT_SECRET", " " * 32),
        (ApiSettings, "PORT", "70000"),
        (ApiSettings, "FEYNMAN_RATE_LIMIT", "twenty"),
        (ApiSettings, "FEYNMAN_RATE_LIMIT", "0/minute"),
        (ApiSettings, "FEYNMAN_RATE_LIMIT", "20/minute;100/hour"),
        (WorkerSettings, "JOB_LEASE_SECONDS", "0"),
        (WorkerSettings, "JOB_LEASE_SECONDS", "nan"),
        (WorkerSettings, "JOB_CONCURRENCY", "many"),
    ],
)
def test_a_wrong_setting_is_named_and_its_value_is_not(environment, group, name, value):
    environment(**{name: value})

    with pytest.raises(SettingsError, match=name) as refusal:
        load(group)

    assert SECRET not in str(refusal.value)


def test_every_wrong_setting_is_named_at_once():
    result = run_command("serve", JWT_SECRET="", FEYNMAN_ENGINE_MODE="both", JOB_LEASE_SECONDS="-1")

    assert result.returncode == 2
    for name in ("JWT_SECRET", "FEYNMAN_ENGINE_MODE", "JOB_LEASE_SECONDS", "DEEPSEEK_API_KEY"):
        assert name in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(("command", "needs_a_mode"), [("api", True), ("serve", True), ("worker", False)])
def test_whatever_takes_submissions_needs_a_mode_and_names_the_choices(command, needs_a_mode):
    result = run_command(command)  # with no model key, so that a worker stops too

    assert result.returncode == 2
    for words in ("FEYNMAN_ENGINE_MODE: is not set", "legacy", "allowlist", "unified"):
        assert (words in result.stderr) == needs_a_mode


def test_a_port_in_use_refuses_to_start():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run_command("api", PORT=str(port), FEYNMAN_ENGINE_MODE="unified")

    assert result.returncode == 2
    assert f"cannot listen on 127.0.0.1:{port}" in result.stderr


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("feynman_engine.cli", {"pydantic", "sqlalchemy"}),
        ("feynman_engine.http.app", {"alembic", "bullmq", "redis", "httpx", "aiohttp"}),
        ("feynman_engine.runtime, feynman_engine.evaluation.worker", {"alembic", "fastapi", "limits"}),
    ],
)
def test_a_role_imports_only_what_it_runs(module, unwanted):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"], text=True
    )

    assert unwanted & set(loaded.split()) == set()


def test_the_manual_names_every_setting():
    manual = (Path(__file__).parents[2] / "docs/engine.md").read_text(encoding="utf-8")
    groups = (Settings, ApiSettings, WorkerSettings, LlmSettings)

    assert [
        name for group in groups for name in group.model_fields if f"`{name.upper()}`" not in manual
    ] == []
