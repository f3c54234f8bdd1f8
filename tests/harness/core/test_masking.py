"""What is masked, what stays readable, and what a mask gives away."""

import json
import re
import time
from urllib.parse import quote_plus

import pytest

from feynman_harness.masking import Secrets, is_secret_name, untagged
from feynman_harness.report.evidence import Evidence
from feynman_harness.report.masked import LONGEST_TEXT, fit_to_show

SECRET_NAMES = """
    password password1 password_confirmation password_hash newPassword confirmpassword user[password] PGPASSWORD
    pwd pass db_pass passphrase totp_seed otp pin cvv card_number cardNumber ssn api_key_prod X-Api-Key apikey
    client_secret reset_token csrfmiddlewaretoken Authorization sig X-Amz-Signature recovery_codes private_key
    body.user.accessToken
"""
ORDINARY_NAMES = """
    id user_id idempotency_key Idempotency-Key idempotencyToken key code error_code status_code sqlstate token_type
    password_changed_at api_key_id passenger compass pass_rate shipping secretary author seed card_id tokens.user
"""
LEAKS = [
    "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJ1In0.s3cret",
    "Authorization: Basic s3cret",
    "got Bearer s3cret-0123",
    "Set-Cookie: sid=s3cret; HttpOnly",
    "Cookie: theme=dark; connect.sid=s3cret",
    "postgresql://app:s3cret@db/orders",
    "postgresql://app:a@s3cret@db/orders",
    "redis://:s3cret@cache",
    "host=db password=s3cret dbname=x",
    "{'api_key': 's3cret'}",
    r'"{\"password\":\"s3cret\"}"',
    r'{"password": "a\"b s3cret"}',
    '{"password": "it\'s a s3cret"}',
    "{ password: 's3cret', user: 'u' }",
    '{"password"=>"s3cret"}',
    "password: s3cret",
    "PASSWORD = s3cret",
    "Settings(api_key=b's3cret')",
    "map[Accept:[*/*] Cookie:[sid=s3cret]]",
    '{"token":"s3cret',
    '{"recovery_codes": ["first", "s3cret"]}',
    '{"credentials": {"id": "1", "value": "s3cret"}}',
    '[{"name": "password", "value": "s3cret"}]',
    '{"session_id": "s3cret0123456789abcd"}',
    '{"stripe_key": "s3cret0123456789abcdefghijk"}',
    '<input name="csrf_token" value="s3cret">',
    "<password>s3cret</password>",
    'Content-Disposition: form-data; name="password"\r\n\r\ns3cret\r\n',
    "DETAIL:  Key (reset_token)=(s3cret) already exists.",
    "CREATE ROLE app PASSWORD 's3cret'",
    "migrate --password s3cret",
    *(f"GET /x?{name}=s3cret&page=2" for name in ("access_token", "pass", "pwd", "key", "code", "sig")),
    "user=ann&user%5Bpassword%5D=a,b(s3cret",
    "code=s3cret&state=1",
    "key=s3cret",
    "sk_live_s3cret0123456789",
    "ghp_s3cret0123456789abcd",
    "$2b$12$s3cretabcdefghijklmnopqrstuv",
    "-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEA\ns3cret\n-----END RSA PRIVATE KEY-----",
    "to s3cret@example.test.",
    "/me?email=s3cret%40example.test",
]
READABLE = [
    '{"idempotency_key": "8f14e45fceea167a5a36dedd4bea2543", "sessionId": "s-1", "prompt_tokens": 7}',
    "Idempotency-Key: 8f14e45fceea167a5a36dedd4bea2543",
    '{"code": "INSUFFICIENT_FUNDS", "key": "learning_rate", "token": null, "has_password": true}',
    "error code=23505 sqlstate=40P01 /cb?code=invalid_grant&page=2",
    '{"id": 4111111111111111, "at": 1736103252000, "score": 0.4111111111111111, "n": 4111111111111112}',
    "order 0b9f6c1e-4111-1111-1111-111111111111",
    "UPDATE users SET token=$1, secret = ? , password = excluded.password WHERE pin = %s",
    'duplicate key value violates unique constraint "users_token_key"',
    "bad token: signature has expired",
    "evaluation/secrets::test_snapshot, select token::text",
    "--- PASS: TestOrders",
    "auth = learner.stack",
    '{"next_page_token": "b2Zmc2V0PTI="}',
    "needs a Bearer credential",
    "send(token=token, secret=stack.values['x'])",
    "postgresql://app@db.internal/orders, node_modules/pg@8.11.3",
    'env = { DATABASE_PASSWORD = "{database_password}" }',
]


@pytest.mark.parametrize("name", SECRET_NAMES.split())
def test_a_secret_is_known_by_the_words_in_its_name(name):
    assert is_secret_name(name)
    assert "s3cret" not in str(Secrets().mask_within({name: "s3cret"}))
    assert "s3cret" not in Secrets().mask(json.dumps({name: "s3cret"}))


def test_other_names_are_no_secrets():
    assert list(filter(is_secret_name, ORDINARY_NAMES.split())) == []


@pytest.mark.parametrize("text", LEAKS)
def test_a_secret_in_text_is_masked_once(text):
    secrets = Secrets()

    masked = secrets.mask(text)

    assert "s3cret" not in masked
    assert secrets.mask(masked) == masked


@pytest.mark.parametrize("number", ["4111111111111111", "5555 5555 5555 4444", "3782-822463-10005"])
def test_a_card_number_is_masked(number):
    assert untagged(Secrets().mask(f"paid with {number}.")) == "paid with [masked]."


@pytest.mark.parametrize("text", READABLE)
def test_data_stays_readable(text):
    assert Secrets().mask(text) == text


def test_a_row_keeps_what_is_no_secret():
    row = {
        "id": 4111111111111111,
        "pin": 4711,
        "token": {"type": "otp", "value": "x"},
        "max_tokens": 9,
        "n": 4711,
    }

    assert json.loads(untagged(json.dumps(Secrets().mask_within(row)))) == row | {
        "pin": "[masked]",
        "token": {"type": "otp", "value": "[masked]"},
    }


def test_a_value_that_is_masked_once_is_masked_in_every_place_and_spelling():
    secrets, password = Secrets(), 'pä"ss w&rd'

    row = secrets.mask_within({"note": f"was {password}", "password": password})

    mask = row["password"]
    assert row["note"] == f"was {mask}"
    assert secrets.mask(f"{json.dumps(password)} ?q={quote_plus(password)}") == f'"{mask}" ?q={mask}'


def test_a_secret_of_a_request_that_is_never_shown_is_masked_where_it_turns_up():
    secrets = Secrets()

    secrets.learn([{"authorization": "Basic YW5uOnMzY3JldC1vbmU="}, b"user=ann&pass=s3cret-two"])

    assert untagged(secrets.mask("stored s3cret-one and s3cret-two")) == "stored [masked] and [masked]"


def test_a_known_value_is_masked_although_a_library_has_cut_it():
    secrets = Secrets({"planted": "0123456789abcdefghijklmnopqrstuvwxyz"})

    assert untagged(secrets.mask("assert '0123456789ab...opqrstuvwxyz'")) == "assert '[masked]...[masked]'"


def test_a_password_that_is_a_word_leaves_longer_words_whole():
    secrets = Secrets()
    secrets.add("postgres")

    assert untagged(secrets.mask("postgresql as postgres")) == "postgresql as [masked]"


def test_masks_tell_values_apart_and_are_useless_for_guessing():
    secrets = Secrets()
    pins = [{"pin": f"{number:04}"} for number in range(300)]

    masks = [row["pin"] for row in secrets.mask_within(pins)]

    assert len(set(masks)) == len(pins)
    assert Secrets(key=secrets.key).mask_within(pins[0])["pin"] == masks[0]
    assert Secrets().mask_within(pins[0])["pin"] != masks[0]


def finding_of_a_run(**texts):
    secrets, evidence = Secrets(), Evidence("item", ["C"])
    place = secrets.mask("users.ann@example.test")
    evidence.failed("C", "failed", name=place, focus={"at": place}, cause=place, **texts)
    return fit_to_show(evidence.result, secrets).findings[0]


def test_a_finding_keeps_its_id_and_cause_from_run_to_run():
    first, second = finding_of_a_run(), finding_of_a_run()

    assert (first.id, first.cause) == (second.id, second.cause)


def test_text_is_masked_before_it_is_cut():
    finding = finding_of_a_run(detail="x" * (LONGEST_TEXT - 5) + " s3cretvalue", log="password=s3cretvalue")

    assert "s3c" not in finding.detail
    assert re.search(r"more characters\)$", finding.detail)


def test_a_status_survives_a_password_of_the_same_spelling():
    evidence = Evidence("item", ["C"])
    evidence.failed("C", "password=failed", harm="doubled", log="password=doubled")

    result = fit_to_show(evidence.result, Secrets())

    assert (result.checks[0].status, result.findings[0].harm) == ("failed", "doubled")


@pytest.mark.parametrize(
    "piece", ["a", "a.", "a@", "token=", "key=", 'token:"', "token:[", "4111 ", "://a:", "token>", "\\"]
)
def test_long_repetitive_text_takes_linear_time(piece):
    started = time.process_time()

    Secrets().mask(piece * (20_000 // len(piece)))

    assert time.process_time() - started < 3


def test_a_null_in_a_secret_object_does_not_turn_its_keys_into_secrets():
    row = 'app.tokens: {"parent_id": null, "expires_at": "soon", "used_at": 7, "value": "s3cret-0123"}'

    assert untagged(Secrets().mask(row)) == row.replace("s3cret-0123", "[masked]")
