import random
import string
import uuid

import pytest

from feynman_harness.channels.names import without_values


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("mail", "mail"),
        ("bull:send-mail:42:lock", "bull:send-mail:?:lock"),
        ("bull:sendMail:", "bull:sendMail:"),
        ("asynq:{default}:pending", "asynq:{default}:pending"),
        ("celery-task-meta-6f1c1c1e-8d53-4b0a-9a39-0e6f4c1d2b7a", "celery-task-meta-?"),
        ("_kombu.binding.celery", "_kombu.binding.celery"),
        ("session_8f3K", "session_?"),
        ("v2:user:a@example.test:cart", "v2:user:?:cart"),
        ("cache:deadbeef", "cache:?"),
    ],
)
def test_words_stay_and_values_go(key, name):
    assert without_values(key, ":") == name


@pytest.mark.parametrize(
    ("alphabet", "length"),
    [
        ("0123456789abcdef", 8),
        (string.ascii_letters + string.digits + "_-", 21),
        (string.ascii_lowercase, 24),
    ],
)
def test_random_ids_leave_no_trace(alphabet, length):
    chance = random.Random(0)
    ids = ["".join(chance.choices(alphabet, k=length)) for _ in range(2000)]
    ids.append(str(uuid.UUID(int=chance.getrandbits(128))))

    assert {without_values(f"/charges/{id}/refund", "/") for id in ids} == {"/charges/?/refund"}
