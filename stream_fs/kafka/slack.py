"""An update or an alert as the message of a Slack webhook."""

import html
from typing import Any

from stream_fs.messages.alerts import Alert
from stream_fs.messages.updates import Update
from stream_fs.text import listed, plain

_MOST_CHARACTERS = 3_000


def slack_message(message: Update | Alert) -> dict[str, Any]:
    """Names come from users, so none may become a mention, a link or markup."""
    lines = _of_alert(message) if isinstance(message, Alert) else _of_update(message)
    text = "\n".join(map(plain, lines))[:_MOST_CHARACTERS]
    return {
        "text": html.escape(text, quote=False),
        "mrkdwn": False,
        "parse": "none",
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _of_alert(alert: Alert) -> list[str]:
    return [f"{alert.dataset}: {alert.kind} {alert.state}", alert.text]


def _of_update(update: Update) -> list[str]:
    if update.reason == "dropped":
        return [f"{update.dataset} was dropped"]
    lines = [f"{update.dataset}, version {update.version}: {listed(update.features) or 'no features'}"]
    lines += [
        f"{verb} {listed(names)}"
        for verb, names in (("Added", update.added), ("Removed", update.removed))
        if names
    ]
    if update.skill and (update.added or update.removed):
        lines.append(f"Skill {update.skill.features:.2f}, against {update.skill.previous:.2f} before")
    return [*lines, update.why] if update.why else lines
