"""What the measurements share: a server, a receiver, both environments, and the timing of a backlog."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil

from benchmarks.receiver import SECRET
from feynman_harness.ports import is_listening, reserved_port
from feynman_harness.postgres.cluster import private_cluster
from feynman_harness.postgres.database import Database
from feynman_harness.postgres.server import Server
from feynman_harness.process import Process
from feynman_harness.waiting import wait_for

ROOT = Path(__file__).parent.parent
ENGINE = (sys.executable, "-m", "feynman_engine")
DURABLE = {"fsync": "on", "full_page_writes": "on"}
CONCURRENCY = 100
PATIENCE = 600

Figures = dict[str, float]


def peers_python() -> str:
    """Builds .venv-peers when it is missing or its pins have changed."""
    folder, wanted = ROOT / ".venv-peers", ROOT / "benchmarks/peers/requirements.txt"
    python, stamp = str(folder / "bin/python"), folder / "pins.txt"
    ours = (ROOT / "constraints.txt").read_text().splitlines(keepends=True)
    pins = "".join(line for line in ours if not line.startswith("croniter")) + wanted.read_text()
    if not stamp.exists() or stamp.read_text() != pins:
        print("Installing the peers in .venv-peers", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        constraints = folder / "constraints.txt"
        constraints.write_text(pins.removesuffix(wanted.read_text()))
        install = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*install, "-r", wanted, "-c", constraints], check=True)
        stamp.write_text(pins)
    return python


def require(what: str, found: object, expected: object) -> None:
    if found != expected:
        sys.exit(f"The work was not all done. {what}: found {found}, expected {expected}")


@dataclass
class Rig:
    server: Server
    folder: Path
    receiver: str
    rounds: int
    scale: float

    def size(self, full: int) -> int:
        return max(1, round(full * self.scale))

    def alternate(self, sides: Mapping[str, Callable[[], Figures]]) -> Figures:
        """Each side in turn, round after round, so that a busy moment hits them all. Gives medians."""
        rounds = [{name: side() for name, side in sides.items()} for _ in range(self.rounds)]
        return {
            f"{name}.{figure}": statistics.median(each[name][figure] for each in rounds)
            for name, figures in rounds[0].items()
            for figure in figures
        }

    def spawn(self, argv: Sequence[str], db: Database, **settings: object) -> Process:
        """The caller's environment is left out, so every setting not named here has its default."""
        env = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(ROOT / "src"),
            "DATABASE_URL": db.url,
            "FEYNMAN_ENGINE_MODE": "unified",
            "JWT_SECRET": SECRET,
            "DEEPSEEK_BASE_URL": self.receiver,
            "DEEPSEEK_API_KEY": SECRET,
            "JOB_CONCURRENCY": CONCURRENCY,
            **settings,
        }
        log = self.folder / f"{time.monotonic_ns()}.log"
        return Process(" ".join(argv), argv, log, env={k: str(v) for k, v in env.items()}, cwd=ROOT)

    def run(self, argv: Sequence[str], db: Database, **settings: object) -> str:
        with self.spawn(argv, db, **settings) as process:
            if process.wait(PATIENCE):
                sys.exit(process.describe())
            return process.log()

    def migrated(self) -> str:
        return self.server.template("migrated", lambda db: self.run([*ENGINE, "migrate"], db))

    @contextmanager
    def api(self, db: Database, **settings: object) -> Iterator[str]:
        with reserved_port() as port, self.spawn([*ENGINE, "api"], db, PORT=port, **settings) as api:
            api.wait_until_up(lambda: is_listening(port))
            yield f"http://127.0.0.1:{port}"

    def received(self) -> dict[str, int]:
        """What the receiver has counted since it was last asked."""
        return httpx.delete(f"{self.receiver}/counts", trust_env=False).json()

    def drain(
        self,
        db: Database,
        argv: Sequence[str],
        *,
        gate: str,
        done: str,
        items: int,
        workers: int = 1,
        **settings: object,
    ) -> Figures:
        """Time workers on a backlog, until the query `done` gives a row.

        They boot against a lock on the table `gate`, and the clock starts when it is released.
        """
        self.server.admin.execute("checkpoint")
        with ExitStack() as stack:
            holder = stack.enter_context(closing(Database(db.url)))
            holder.execute(f"begin; lock table {gate} in exclusive mode")
            processes = [stack.enter_context(self.spawn(argv, db, **settings)) for _ in range(workers)]
            mine = [psutil.Process(process.pid) for process in processes]
            postgres = psutil.Process(db.value("select pg_backend_pid()")).parent()

            def until(condition: Callable[[], object], what: str) -> None:
                wait_for(lambda: any(each.died for each in processes) or condition(), what, PATIENCE)
                for each in processes:
                    if each.died:
                        sys.exit(each.describe())

            def clocks() -> tuple[float, float, float]:
                return time.perf_counter(), sum(map(cpu_seconds, mine)), cpu_seconds(postgres)

            until(lambda: db.exists("select from pg_locks where not granted") and _rest(mine), "the boot")
            before = clocks()
            holder.execute("commit")
            until(lambda: db.exists(done), "the backlog")
            wall, worker, database = (now - then for now, then in zip(clocks(), before, strict=True))
        each = 1000 / items
        return {
            "per_second": items / wall,
            "worker_cpu_ms": worker * each,
            "postgres_cpu_ms": database * each,
        }


def cpu_seconds(process: psutil.Process) -> float:
    """With its children, living and dead."""
    total = 0.0
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(member.cpu_times()[:4])
    return total


def _rest(processes: Sequence[psutil.Process]) -> bool:
    before = sum(map(cpu_seconds, processes))
    time.sleep(0.2)
    return sum(map(cpu_seconds, processes)) - before < 0.015


@contextmanager
def open_rig(rounds: int, scale: float) -> Iterator[Rig]:
    with (
        private_cluster(DURABLE) as server,
        TemporaryDirectory(prefix="feynman-bench-") as folder,
        reserved_port() as port,
    ):
        rig = Rig(server, Path(folder), f"http://127.0.0.1:{port}", rounds, scale)
        with rig.spawn([sys.executable, "-m", "benchmarks.receiver", str(port)], server.admin) as receiver:
            receiver.wait_until_up(lambda: is_listening(port))
            yield rig
