"""The page as one HTML text that loads nothing else."""

import sys
from base64 import b64encode
from hashlib import sha256
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import msgspec

from stream_fs.page.history import History
from stream_fs.page.logs import Span
from stream_fs.text import plain

_SCRIPTS = ("dom", "words", "source", "charts", "timeline", "cards", "views", "page")


def render_report(history: History, source: str | None = None) -> str:
    """The page with the API's answers inside. `source` is the input's path. Write it as UTF-8."""
    whole, rejections = Span(sys.maxsize), history.rejected.answer()
    datasets = [
        {
            "detail": history.detail(name),
            "updates": history.updates(name, whole),
            "alerts": history.alerts(name, whole),
        }
        for name in history.names()
    ]
    by_name = [(name, history.rejected.answer(name)) for name in rejections.counts]
    title = None if source is None or source == "-" else plain(Path(source).name)
    return _render({"source": title, "datasets": datasets, "rejections": [(None, rejections), *by_name]})


def render_live() -> str:
    """The page without data, which it then asks of the server that it came from."""
    return _render(None)


def _render(data: dict[str, Any] | None) -> str:
    scripts = [plotly_script().read_text(encoding="utf-8"), *(_asset(f"{name}.js") for name in _SCRIPTS)]
    # Only these scripts may run, whatever a dataset or a column is called.
    hashes = [f"'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'" for script in scripts]
    return Template(_asset("page.html")).substitute(
        hashes=" ".join(hashes),
        style=_asset("page.css"),
        # With no "<" in it, the data cannot end its element.
        data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),
        scripts="\n".join(f"<script>{script}</script>" for script in scripts),
    )


def plotly_script() -> Path:
    """The one file of plotly's that is used. The image keeps no other."""
    return Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))


def _asset(name: str) -> str:
    return (files("stream_fs.page") / "assets" / name).read_text(encoding="utf-8")
