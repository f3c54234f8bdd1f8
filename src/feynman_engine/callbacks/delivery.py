"""Sends each platform's events to its one callback URL (D-01)."""

import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import aiohttp
from yarl import URL

from feynman_engine.callbacks.events import envelope
from feynman_engine.callbacks.ordering import CallbackOutbox
from feynman_engine.callbacks.settings import CallbackSettings, PlatformSettings, WebhookSettings
from feynman_engine.callbacks.signature import sign
from feynman_engine.db.connection import Database
from feynman_engine.outbox.policy import Event, Outcome, Policy
from feynman_engine.outbox.relay import Relay
from feynman_engine.text import storable

_MAX_RESPONSE_BYTES = 4096
# Below the five seconds after which common servers hang up: reusing a closing connection costs an attempt.
_KEEPALIVE_SECONDS = 4


class Sender:
    """On aiohttp itself, which makes three times the requests of httpx over the same connections."""

    def __init__(self, platform: PlatformSettings, webhook: WebhookSettings) -> None:
        self._url = URL(platform.callback_base_url.get_secret_value(), encoded=True)
        self._secret = platform.callback_secret.get_secret_value()
        self._webhook = webhook
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEPALIVE_SECONDS),
            timeout=aiohttp.ClientTimeout(total=platform.callback_timeout_ms / 1000),
            headers={"Content-Type": "application/json", "Accept-Encoding": "identity"},
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
        )

    async def __call__(self, events: Sequence[Event]) -> Outcome:
        [event] = events
        body = envelope(event)
        timestamp = str(int(time.time()))
        headers = {
            self._webhook.webhook_timestamp_header: timestamp,
            self._webhook.webhook_signature_header: sign(self._secret, timestamp, body),
        }
        try:
            # A followed redirect turns the POST into a GET whose 200 would count as a delivery.
            async with self.session.post(
                self._url, data=body, headers=headers, allow_redirects=False
            ) as reply:
                answer = await _read_some(reply)
        except (aiohttp.ClientError, TimeoutError) as error:
            # The type alone: the text quotes the URL, which may hold a credential.
            return Outcome(f"callback request failed: {type(error).__name__}")
        if 200 <= reply.status < 300:
            return Outcome(detail={"status": reply.status})
        detail = {"status": reply.status, "body": self._without_url(answer)}
        return Outcome(f"callback returned status {reply.status}", detail=detail)

    def _without_url(self, answer: bytes) -> str:
        """Error pages quote the request's path and query."""
        text = storable(answer.decode(errors="replace"))
        parts = {
            *self._url.raw_parts,
            *self._url.parts,
            *self._url.query.values(),
            self._url.raw_query_string,
        }
        for part in sorted(parts, key=len, reverse=True):
            if len(part) >= 8:
                text = text.replace(part, "***")
        return text


async def _read_some(reply: aiohttp.ClientResponse) -> bytes:
    """The status has already decided the outcome, so a body that stalls or breaks off changes nothing."""
    answer = b""
    with suppress(aiohttp.ClientError, TimeoutError):
        while chunk := await reply.content.read(_MAX_RESPONSE_BYTES - len(answer)):
            answer += chunk
    return answer


def _policy(platform: PlatformSettings) -> Policy:
    return Policy(
        senders=platform.callback_batch_size,
        max_attempts=platform.callback_max_retries,
        retry_schedule=platform.callback_retry_schedule_sec,
        poll_interval=platform.callback_poll_interval_ms / 1000,
        claim_timeout=platform.callback_claim_timeout_sec,
        sweep_interval=platform.callback_sweep_interval_sec,
    )


@asynccontextmanager
async def callback_relays(db: Database, settings: CallbackSettings) -> AsyncIterator[list[Relay]]:
    """A relay for each platform, so that one dead receiver delays nobody else."""
    async with AsyncExitStack() as stack:
        relays = []
        for name, platform in settings.platforms.items():
            sender = Sender(platform, settings.webhook)
            await stack.enter_async_context(sender.session)
            relays.append(Relay(db, CallbackOutbox(name), sender, _policy(platform)))
        yield relays
