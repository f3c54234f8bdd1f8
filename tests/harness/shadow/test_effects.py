"""What a neighbour can see besides bodies and final rows: headers, transactions and states on the way."""

import hmac
import json

import pytest

from feynman_harness.checks.shadow.routes import Routes
from feynman_harness.compare.headers import meaningful, with_signatures_checked
from feynman_harness.compare.observation import Observation, commits_of
from feynman_harness.postgres.changes import Change
from feynman_harness.scenario.case import Case
from tests.harness.shadow.scripted import compared, shadow

FLASK = """\
Server: Werkzeug/3.0
Date: Tue, 05 Jan 2027 10:00:00 GMT
Content-Type: application/json
Content-Length: 12
Connection: close
Cache-Control: private, no-store
Location: /orders/1
Link: </orders?page=2>; rel="next"
Retry-After: 30
Set-Cookie: sid=TOKEN; Expires=Wed, 06 Jan 2027 10:00:00 GMT; Max-Age=86400; Secure; HttpOnly; SameSite=Lax"""
EXPRESS = """\
X-Powered-By: Express
X-Request-Id: TOKEN
ETag: W/"c-TOKEN"
Vary: Accept-Encoding
Keep-Alive: timeout=5
content-type: application/json; charset=utf-8
cache-control: no-store,private
location: http://shop/orders/1
link: <http://shop/orders?page=2>; rel="next"
retry-after: 30
set-cookie: sid=TOKEN; httponly; samesite=lax; secure; max-age=86400"""


def answering(headers):
    def service(run):
        lines = headers.replace("TOKEN", run.id()).splitlines()
        return Observation(200, headers=meaningful((line.split(": ", 1) for line in lines), "http://shop"))

    return service


def test_two_frameworks_may_say_the_same_in_other_words():
    assert shadow(answering(FLASK), answering(EXPRESS)) == set()


@pytest.mark.parametrize(
    ("old", "new", "where", "kind"),
    [
        ("; HttpOnly", "", "set-cookie.sid.httponly", "removed"),
        ("=Lax", "=None", "set-cookie.sid.samesite", "value"),
        ("Max-Age=86400", "Max-Age=60", "set-cookie.sid.max-age", "value"),
        ("private, no-store", "public", "cache-control", "value"),
        ("page=2", "page=3", "link", "value"),
        ("Retry-After: 30\n", "", "retry-after", "removed"),
        ("json", "json; charset=latin-1", "content-type", "value"),
        ("Connection: close", "Access-Control-Allow-Origin: *", "access-control-allow-origin", "added"),
    ],
)
def test_a_header_that_a_client_acts_on(old, new, where, kind):
    assert shadow(answering(FLASK), answering(FLASK.replace(old, new))) == {
        (f"response.headers.{where}", kind)
    }


@pytest.mark.parametrize(("key", "found"), [("secret", set()), ("other", {"callbacks[].headers.signature"})])
def test_a_signature_that_differs_every_time_must_still_be_valid(key, found):
    def signing(key):
        def service(run):
            body, stamp = run.id(), int(run.time())
            digest = hmac.digest(key.encode(), f"{stamp}.{body}".encode(), "sha256").hex()
            headers = with_signatures_checked(
                {"signature": f"t={stamp},v1={digest}"}, body.encode(), "secret"
            )
            return Observation(200, callbacks=[{"headers": headers, "body": body}])

        return service

    assert {where for where, _ in shadow(signing("secret"), signing(key))} == found


def committed(*transactions):
    """Each transaction is a list of (table, before, after)."""
    changes = [
        Change(table, before and json.dumps(before), after and json.dumps(after), str(number))
        for number, writes in enumerate(transactions)
        for table, before, after in writes
    ]
    return [Observation(200, writes=commits_of([(change, 0) for change in changes]))]


def moves(*states):
    rows = [None, *({"state": state} for state in states)]
    return [("jobs", rows[n], rows[n + 1]) for n in range(len(states))]


def apart(writes):
    return committed(*([write] for write in writes))


ORDER, LINE = ("orders", None, {"n": 1}), ("lines", None, {"n": 1})
EVENT = [("outbox", None, {"type": "paid"}), ("outbox", {"type": "paid"}, None)]
STATES = moves("queued", "running", "done")


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        (committed([ORDER, LINE]), apart([ORDER, LINE]), ("db.lines:transaction", "split")),
        (apart([ORDER, LINE]), committed([LINE, ORDER]), None),
        (committed([ORDER, *EVENT]), committed([ORDER]), ("db.outbox:transient", "removed")),
        (apart(STATES), apart(moves("queued", "done")), ("db.jobs:interim", "removed")),
        (apart(STATES), apart(moves("queued", "failed", "done")), ("db.jobs.state:interim", "value")),
        (committed(STATES), apart(STATES), ("db.jobs:interim", "added")),
        (committed(STATES), committed(moves("done")), None),
        (apart(moves(None, "done")), committed(moves("done")), None),
    ],
    ids=["split", "merged", "event lost", "state lost", "other state", "now visible", "invisible", "atomic"],
)
def test_what_is_committed_on_the_way(old, new, found):
    assert compared(old, [old], new) == ({found} if found else set())


def test_a_lock_in_redis_that_only_one_run_happened_to_see():
    seen = [
        (Change("redis.lock", None, '{"key": "lock"}'), 0),
        (Change("redis.lock", '{"key": "lock"}', None), 0),
    ]

    assert commits_of(seen) == {}


def test_a_worker_may_batch_as_the_old_one_sometimes_does():
    assert compared(committed([LINE, LINE]), [apart([LINE, LINE])], apart([LINE, LINE])) == set()


def test_words_in_a_path_are_one_route_and_verbs_are_not():
    shops = [Case("", "POST", f"/shops/{a}/items/{b}") for a, b in zip("abcdef", "uvwxyz", strict=True)]
    verbs = [Case("", "POST", f"/runs/{verb}", body=b'{"%s": 1}' % verb.encode()) for verb in "abcdef"]

    routes = Routes([*shops, *verbs])

    assert {routes.of(case) for case in shops} == {"POST /shops/{id}/items/{id}"}
    assert [routes.of(case) for case in verbs] == [case.route for case in verbs]
