"""Prints alerts: a line for each, or JSON."""

from rich.text import Text

from stream_fs.messages.alerts import Alert
from stream_fs.messages.updates import Update
from stream_fs.terminal.updates import UpdatePrinter
from stream_fs.text import plain


class Printer(UpdatePrinter):
    """Of updates and alerts alike."""

    def show(self, message: Update | Alert) -> None:
        if isinstance(message, Alert) and not self.as_json:
            self.console.print(alert_line(message), soft_wrap=not self.console.is_terminal)
        else:
            super().show(message)  # type: ignore[arg-type]


def alert_line(alert: Alert) -> Text:
    word, style = ("ALERT", "bold yellow") if alert.state == "raised" else ("cleared", "green")
    return Text.assemble(
        ("" if alert.dataset == "default" else f"{plain(alert.dataset)}  ", "bold"),
        (f"     event {alert.sequence:>9,}  ", "dim"),
        (f"{word} {alert.kind}", style),
        f": {plain(alert.text)}",
    )
