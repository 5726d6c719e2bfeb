"""The page and the HTTP API: how each dataset stands, and how it came to. `routes` serves them live."""

from stream_fs.page.document import render_report
from stream_fs.page.history import History

__all__ = ["History", "render_report"]
