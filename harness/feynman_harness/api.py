"""All that a pack or another program may use. docs/packs.md is its manual."""

from feynman_harness.chance import chance
from feynman_harness.channels.http.dialects.completion import ToolCall
from feynman_harness.channels.http.model import Call, Reply, ScriptedModel
from feynman_harness.channels.http.server import Gate
from feynman_harness.channels.http.sink import Answer, CallbackSink, Delivery, sign
from feynman_harness.checks.pack_checks import Racer, Sweeper
from feynman_harness.checks.shadow.fixture import ShadowRunner
from feynman_harness.errors import (
    Inconclusive,
    NotSupported,
    ServiceDied,
    StartError,
    UsageError,
    WaitTimeout,
)
from feynman_harness.ports import reserved_port
from feynman_harness.postgres.database import Database
from feynman_harness.report.evidence import Evidence
from feynman_harness.report.model import Report
from feynman_harness.runner.checking import check
from feynman_harness.runner.matrix import Row, clause, matrix, read_matrix
from feynman_harness.target.lab import Lab
from feynman_harness.target.service_process import ServiceProcess
from feynman_harness.target.spec import Request, Rule
from feynman_harness.target.stack import Stack
from feynman_harness.trial.operation import Operation, Work
from feynman_harness.waiting import wait_for

__all__ = [
    "Answer",
    "Call",
    "CallbackSink",
    "Database",
    "Delivery",
    "Evidence",
    "Gate",
    "Inconclusive",
    "Lab",
    "NotSupported",
    "Operation",
    "Racer",
    "Reply",
    "Report",
    "Request",
    "Row",
    "Rule",
    "ScriptedModel",
    "ServiceDied",
    "ServiceProcess",
    "ShadowRunner",
    "Stack",
    "StartError",
    "Sweeper",
    "ToolCall",
    "UsageError",
    "WaitTimeout",
    "Work",
    "chance",
    "check",
    "clause",
    "matrix",
    "read_matrix",
    "reserved_port",
    "sign",
    "wait_for",
]
