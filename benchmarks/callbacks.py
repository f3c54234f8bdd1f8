"""A backlog of callbacks. Ours keep their conversation's order; the peers' need not."""

from functools import partial

from benchmarks.jobs import drain_peer
from benchmarks.receiver import SECRET
from benchmarks.rig import CONCURRENCY, ENGINE, Figures, Rig, require
from benchmarks.traffic import NO_RATE_LIMIT, message, send
from feynman_harness.postgres.database import Database

CONVERSATIONS = 1000
MESSAGES_EACH = 2
EVENTS_OF_A_MESSAGE = 4


def measure(rig: Rig) -> Figures:
    conversations = rig.size(CONVERSATIONS)
    messages = conversations * MESSAGES_EACH
    events = messages * EVENTS_OF_A_MESSAGE
    settings = {
        "AI_CS_PLATFORM_ADAPTERS_ENABLED": True,
        "AI_CS_PLATFORM_SUB2API_ENABLED": True,
        "AI_CS_PLATFORM_SUB2API_INGRESS_SECRET": SECRET,
        "AI_CS_PLATFORM_SUB2API_CALLBACK_SECRET": SECRET,
        "AI_CS_PLATFORM_SUB2API_CALLBACK_BASE_URL": f"{rig.receiver}/callbacks",
        "AI_CS_PLATFORM_SUB2API_CALLBACK_BATCH_SIZE": CONCURRENCY,
    }

    def receive_messages(db: Database) -> None:
        rig.run([*ENGINE, "migrate"], db)
        with rig.api(db, **settings, **NO_RATE_LIMIT) as url:
            send(url, (message(n, f"c{n % conversations}") for n in range(messages)), 200)

    backlog = rig.server.template("callbacks", receive_messages)

    def ours() -> Figures:
        done = f"select from cs_platform_event_delivery_attempts having count(*) >= {events}"
        with rig.server.database(backlog) as db:
            outbox = "cs_platform_event_outbox"
            figures = rig.drain(db, [*ENGINE, "worker"], gate=outbox, done=done, items=events, **settings)
            require(
                "Delivered", db.value(f"select count(*) from {outbox} where status = 'delivered'"), events
            )
        require("Callbacks", rig.received(), {"events": events, "out_of_order": 0})
        return figures

    def theirs(peer: str) -> Figures:
        with rig.server.database(backlog) as db:
            figures = drain_peer(rig, db, peer, "callbacks", events, **settings)
        require("Callbacks", rig.received()["events"], events)
        return figures

    return rig.alternate({"ours": ours, **{peer: partial(theirs, peer) for peer in ("bullmq", "pgqueuer")}})
