"""Posts each update and alert to a URL, at least once. The URL is a secret, so nothing here shows it."""

import hashlib
import time
from collections.abc import Callable, Iterator
from typing import Literal

import httpx

from stream_fs.errors import BrokerError, StreamFSError, UnreachableError
from stream_fs.kafka.connection import Connection
from stream_fs.kafka.records import alert_in, update_in
from stream_fs.kafka.slack import slack_message
from stream_fs.kafka.subscription import subscribed
from stream_fs.kafka.topics import ALERTS, REDUCTS, ensure_topics
from stream_fs.messages.alerts import Alert
from stream_fs.messages.codec import encode
from stream_fs.messages.updates import Update

Form = Literal["json", "slack"]

_TIMEOUT_SECONDS = 15
_FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 60
_LONGEST_ASKED_SECONDS = 3_600
_PASSING = {httpx.codes.REQUEST_TIMEOUT, httpx.codes.TOO_EARLY, httpx.codes.TOO_MANY_REQUESTS}
# Kafka forgets a place that has not been stored for a week.
_RENEW_SECONDS = 60


class WebhookError(StreamFSError):
    """The URL is unusable, or its server refuses what it is sent."""


class Webhook:
    def __init__(self, url: str, form: Form | None, note: Callable[[str], None]) -> None:
        """By default the form is Slack's for Slack's own URLs."""
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL, ValueError:
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise WebhookError("the webhook must be an http:// or https:// URL")
        self._form = form or ("slack" if self._url.host == "hooks.slack.com" else "json")
        self._note = note
        self._http = httpx.Client(timeout=_TIMEOUT_SECONDS)

    def close(self) -> None:
        self._http.close()

    def name_for(self, dataset: str | None) -> str:
        """Tells this URL and dataset from any other, and gives neither away."""
        return hashlib.sha256(encode([str(self._url), dataset])).hexdigest()[:16]

    def post(self, message: Update | Alert) -> None:
        """Returns once the server has accepted it."""
        body = encode(slack_message(message) if self._form == "slack" else message)
        headers = {"Content-Type": "application/json", "Stream-FS-Type": type(message).__name__.lower()}
        wait = _FIRST_WAIT_SECONDS
        while failure := self._try(body, headers):
            cause, asked = failure
            self._note(f"the webhook {cause}; trying again in {max(wait, asked):g} s")
            time.sleep(max(wait, asked))
            wait = min(2 * wait, _LONGEST_WAIT_SECONDS)

    def _try(self, body: bytes, headers: dict[str, str]) -> tuple[str, int] | None:
        """Gives a failure that may pass, and the seconds that the server asks us to wait."""
        try:
            # Its body is left unread, as it may quote the URL or never end.
            with self._http.stream("POST", self._url, content=body, headers=headers) as response:
                status, asked = response.status_code, response.headers.get("Retry-After", "")
        except httpx.HTTPError as error:
            return f"did not answer ({type(error).__name__})", 0
        if response.is_success:
            return None
        if response.is_server_error or status in _PASSING:
            return f"answered {status}", min(int(asked), _LONGEST_ASKED_SECONDS) if asked.isdecimal() else 0
        raise WebhookError(f"the webhook answered {status}; the next start will post this message again")


def relay(
    connection: Connection,
    webhook: Webhook,
    note: Callable[[str], None],
    *,
    name: str | None,
    dataset: str | None,
    only_alerts: bool,
    only_new: bool,
    follow: bool,
) -> Iterator[Update | Alert]:
    """Gives each message once it has been posted. A consumer group's offsets remember how far that is."""
    kinds = [ALERTS] if only_alerts else [REDUCTS, *_alerts_if_any(connection, note)]
    group = connection.topic(f"webhook.{name or webhook.name_for(dataset)}")
    with subscribed(connection, kinds, group) as subscription:
        if only_new:
            subscription.skip_history()
        renewed = float("-inf")
        for records in subscription.polls(dataset, follow=follow):
            for record in records:
                message = alert_in(record) if record.topic == connection.topic(ALERTS) else update_in(record)
                webhook.post(message)
                subscription.mark_done(record)
                yield message
            if time.monotonic() - renewed >= _RENEW_SECONDS:
                subscription.mark_done()
                renewed = time.monotonic()


def _alerts_if_any(connection: Connection, note: Callable[[str], None]) -> list[str]:
    try:
        if ensure_topics(connection, [ALERTS])[ALERTS].allows("READ"):
            return [ALERTS]
        cause = f"this user needs Read on {connection.topic(ALERTS)}"
    except UnreachableError:
        raise
    except BrokerError as error:
        cause = str(error)
    note(f"alerts are not posted, but updates are: {cause}")
    return []
