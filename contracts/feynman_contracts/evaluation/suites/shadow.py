"""Legacy against unified on the corpus in shadow/."""

from feynman_harness.api import Lab, ShadowRunner, Stack, clause

from ..client import PACK, Item, Learner
from ..switch import mode_settings

# The contract has no route that creates a knowledge item, so the one that the corpus names is inserted.
OWNER, ITEM = "mei", Item("shadow-item", "kb-economics")
TITLE, CONTENT = "机会成本", "为了得到一样东西而放弃的其他选择中，价值最高的那一个。"


@clause(*(f"EV-SHADOW-{number}" for number in range(1, 10)))
def test_unified_differs_from_legacy_only_as_expected(lab: Lab, shadow: ShadowRunner) -> None:
    def add_item(stack: Stack) -> None:
        Learner(lab, stack, OWNER).add_item(TITLE, CONTENT, item=ITEM)

    modes = {mode: mode_settings(lab, mode) for mode in ("legacy", "unified")}
    shadow.compare_corpus(
        PACK, "legacy", "unified", clause="EV-SHADOW-1", environments=modes, prepare=add_item
    )
