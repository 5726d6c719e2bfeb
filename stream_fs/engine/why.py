"""An update's `why`, in one sentence: the cause, the features that came and went, and the figures."""

from collections.abc import Sequence

from stream_fs.alerts.wording import named, percent, verb
from stream_fs.messages.alerts import Alert
from stream_fs.messages.updates import Update
from stream_fs.text import counted

#: A sentence quotes so many alerts at most.
_MOST_CAUSES = 2


def why(update: Update, raised: Sequence[Alert]) -> str:
    """`update.why` is the method's own cause. An alert about a feature that was held goes before it."""
    if not (update.added or update.removed):
        return update.why
    outages = _outages(update, raised)[:_MOST_CAUSES]
    cause = ", and ".join(outages) or update.why
    change = f"{cause}, so {_change(update)}" if cause else _change(update)
    if update.features:
        return f"{change}; {_figures(update)}"
    # The method has said why the reduct is empty, which must not be lost.
    return f"{change}; {update.why}" if outages else change


def _outages(update: Update, raised: Sequence[Alert]) -> list[str]:
    """Of features that leave, or else of those that stay and that new ones may be covering for."""
    alerts = [alert for alert in raised if alert.kind in ("column-missing", "column-shifted")]
    staying = set(update.features) - set(update.added) if update.added else set()
    return [alert.text for alert in alerts if alert.features[0] in update.removed] or [
        alert.text for alert in alerts if alert.kind == "column-missing" and alert.features[0] in staying
    ]


def _change(update: Update) -> str:
    added, removed = update.added, update.removed
    if added and removed:
        return f"{named(added)} {verb(added, 'replace')} {named(removed)}"
    return f"{named(added or removed)} {verb(added or removed, 'join' if added else 'leave')} the reduct"


def _figures(update: Update) -> str:
    is_first = update.features == update.added and not update.removed
    if skill := update.skill:
        now = f"the features now explain {percent(max(skill.features, 0))} of the label on held-out rows"
        return now if is_first else f"{now}, against {percent(max(skill.previous, 0))} for the previous ones"
    before = len(update.features) - len(update.added) + len(update.removed)
    facts = [
        f"{counted(update.labelled, 'labelled row')} now take {counted(len(update.features), 'feature')}"
    ]
    if not is_first:
        facts[0] += f", against {before:,} before"
    if update.added and not is_first:
        share = percent(sum(update.importance.get(name, 0) for name in update.added))
        facts.append(
            f"the new {'one has' if len(update.added) == 1 else 'ones have'} {share} of the importance"
        )
    return ", and ".join(facts)
