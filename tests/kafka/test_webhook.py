"""`watch --webhook`."""

import json
from contextlib import closing
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from stream_fs import Alert
from stream_fs.kafka import webhook
from stream_fs.kafka.topics import ALERTS, REDUCTS, ensure_topics
from stream_fs.kafka.webhook import Webhook, WebhookError
from stream_fs.messages.codec import encode
from tests.cli.commands import call
from tests.kafka.receiver import SECRET, Receiver
from tests.kafka.streams import log_of, uninterrupted

ALERT = Alert(dataset="loans", sequence=9, kind="leak", features=("id",), state="raised", text="id tells all")


@pytest.fixture
def receiver():
    with closing(Receiver()) as serving:
        yield serving


def publish(cluster, kind, messages):
    ensure_topics(cluster.connection, [kind], 2)
    cluster.write(kind, [(message.dataset.encode(), encode(message, "msgpack")) for message in messages])


def watch(cluster, receiver, *flags, status=0):
    """Gives what was newly accepted, by its type."""
    where = "--brokers", cluster.connection.brokers, "--prefix", cluster.connection.prefix
    result = call(
        "watch", "--no-follow", *where, *flags, status=status, env={"STREAM_FS_WEBHOOK": receiver.url}
    )
    assert SECRET not in result.output
    accepted, receiver.accepted = receiver.accepted, []
    return {kind: [body for other, body in accepted if other == kind] for kind, _ in accepted}


def test_each_message_is_posted_and_a_restart_goes_on_where_it_stopped(cluster, receiver):
    updates = uninterrupted(log_of("loans", [{"op": "report"}] * 5))
    bodies = json.loads(encode(updates))
    publish(cluster, REDUCTS, updates[:4])
    receiver.answers = [200, 200, 403]
    assert watch(cluster, receiver, status=1) == {"update": bodies[:2]}
    publish(cluster, ALERTS, [ALERT])
    assert watch(cluster, receiver) == {"update": bodies[2:4], "alert": [json.loads(encode(ALERT))]}

    newcomer = "--webhook-name", "other", "--webhook-only-new"
    assert watch(cluster, receiver, *newcomer) == {}
    publish(cluster, REDUCTS, updates[4:])
    assert watch(cluster, receiver, *newcomer) == {"update": bodies[4:]}


def test_it_backs_off_and_waits_as_asked(receiver, monkeypatch):
    waits, notes = [], []
    monkeypatch.setattr(webhook, "time", SimpleNamespace(sleep=waits.append))
    receiver.answers = [500, None, 429, *[503] * 6]
    with closing(Webhook(receiver.url, None, notes.append)) as hook:
        hook.post(ALERT)
    assert waits == [0.5, 1, 7, 4, 8, 16, 32, 60, 60]
    assert len(receiver.accepted) == 1 and len(notes) == len(waits) and SECRET not in str(notes)


def test_a_redirect_is_not_taken_for_delivery(receiver):
    receiver.answers = [302]
    with closing(Webhook(receiver.url, None, print)) as hook, pytest.raises(WebhookError, match="302"):
        hook.post(ALERT)


@pytest.mark.parametrize("url", [f"127.0.0.1/{SECRET}", f"http://127.0.0.1:{SECRET}", f"file:///{SECRET}"])
def test_a_bad_url_is_refused_unquoted(url):
    output = call("watch", "--webhook", url, status=1).output
    assert "must be an http" in output and SECRET not in output


def test_in_slacks_form_names_stay_text(receiver):
    name = "<!channel> *a* <b|c> &\n"
    [update] = uninterrupted(log_of(name, [{"op": "report"}]))
    with closing(Webhook(receiver.url, "slack", print)) as hook:
        hook.post(replace(update, features=(name,), added=(name,)))
        hook.post(replace(ALERT, text=name))
    for _, body in receiver.accepted:
        assert "&lt;!channel&gt; *a* &lt;b|c&gt; &amp;\\n" in body["text"] and "<" not in body["text"]
        assert body["mrkdwn"] is False
    assert len(receiver.accepted) == 2
