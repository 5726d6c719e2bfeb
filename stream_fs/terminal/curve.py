"""A report's curve: what each further feature adds."""

from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from stream_fs.messages.updates import Step
from stream_fs.terminal.parts import BAR_WIDTH, bar, changes
from stream_fs.text import counted, listed

#: A subset with this share of the reduct's skill is nearly as good. The page says the same.
_NEARLY = 0.95
#: A longer curve shows only its round sizes, its ends and the first size that is nearly as good.
_MOST_STEPS = 12
_ROUND_SIZES = frozenset((1, 2, 3, 5, 10, 15, 20, 30, 50, 75, 100, 150, 200))
_MOST_CHANGES = 4


def curve_parts(curve: Sequence[Step], mark: str) -> list[Table | Text]:
    """Nothing for a single step, which leaves no choice."""
    if len(curve) < 2:
        return []
    whole = curve[-1]
    enough = next((step for step in curve if step.skill >= _NEARLY * whole.skill > 0), whole)
    if len(curve) > _MOST_STEPS:
        curve = [s for s in curve if len(s.features) in _ROUND_SIZES or s in (curve[0], enough, whole)]
    parts: list[Table | Text] = [_table(curve, enough, mark)]
    if enough is not whole:
        share = f"{min(enough.skill / whole.skill, 1):.0%} of the skill of all {len(whole.features):,}"
        parts.append(
            Text(f"{share} with {counted(len(enough.features), 'feature')}: {listed(enough.features)}")
        )
    return parts


def _table(steps: Sequence[Step], enough: Step, mark: str) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("size", justify="right", min_width=4)
    table.add_column("skill", min_width=BAR_WIDTH)
    table.add_column(justify="right", min_width=5)
    table.add_column(" best subset, against the line above", overflow="fold")
    largest, before = max(step.skill for step in steps), tuple[str, ...]()
    for step in steps:
        added = [name for name in step.features if name not in before]
        removed = [name for name in before if name not in step.features]
        table.add_row(
            f"{len(step.features):,}",
            bar(step.skill, largest, mark),
            f"{step.skill:z.1%}",
            changes(added, removed, _MOST_CHANGES),
            style="bold" if step is enough else None,
        )
        before = step.features
    return table
