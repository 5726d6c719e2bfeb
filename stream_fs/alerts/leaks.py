"""Turns the leaks that the method finds into alerts."""

from stream_fs.alerts.board import Board
from stream_fs.table.table import Table
from stream_fs.text import quoted

#: In fewer labelled rows, a merely good feature often looks perfect.
FEWEST_ROWS = 250


def announce(table: Table, leaks: tuple[str, ...], board: Board) -> None:
    standing = [alert.features[0] for alert in board.find("leak")]
    for name in standing:
        if name not in leaks:
            board.clear("leak", (name,), f"{quoted(name)} no longer gives the label away")
    for name in leaks:
        if name not in standing:
            board.post(
                "leak",
                (name,),
                f"{quoted(name)} gives the label away, or one class of it{_figures(table, name)}",
            )


def _figures(table: Table, name: str) -> str:
    return ""
