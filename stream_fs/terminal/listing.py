"""A session whose results are lines that come one by one."""

import click
from rich.text import Text

from stream_fs.terminal.session import Session


class ListingSession(Session):
    def line(self, text: str) -> None:
        """Goes out at once, so that a pipe sees it. The text must be safe to print."""
        if self.printer.as_json:
            with self._clear_of_progress():
                click.echo(text.encode())
        else:
            self.printer.console.print(Text(text), soft_wrap=True)
