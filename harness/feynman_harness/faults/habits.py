"""What a service does when it has no work."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from feynman_harness.channels.postgres.sql import may_write
from feynman_harness.channels.step import Step


@dataclass
class Habits:
    idle_sql: set[str] = field(default_factory=set)
    loops: set[str] = field(default_factory=set)
    """Statements that must come back after a fault."""
    heartbeats: set[str] = field(default_factory=set)
    """Statements that write although there is no work."""
    productive: set[str] = field(default_factory=set)
    """Statements that write or find rows although there is no work."""
    pause: float = 0
    """How long after its last write the operation may write again."""

    def learn(self, periods: Sequence[Sequence[Step]]) -> None:
        """Only what recurs counts: a late write, or a pool that fills, is seen in one period alone."""
        steps = [step for period in periods for step in period if not step.error]
        recurring = set.intersection(*({step.sql for step in period} for period in periods))
        self.idle_sql = set(filter(may_write, recurring))
        self.heartbeats = set.intersection(
            *({step.sql for step in period if step.wrote} for period in periods)
        )
        self.productive = {step.sql for step in steps if step.wrote or step.rows}
        in_all = Counter(step.sql for step in steps)
        on_one_connection = Counter((step.sql, step.backend) for step in steps)
        self.loops = self.idle_sql & {
            sql for (sql, _), n in on_one_connection.items() if n > 1 or in_all[sql] > 3
        }
