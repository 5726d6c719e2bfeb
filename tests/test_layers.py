"""Data flows one way, so a folder imports only from those before it."""

import re
from pathlib import Path

import stream_fs

LAYERS = [
    {"errors", "limits", "memory", "text", "compiled", "messages"},
    {"table"},
    {"counting"},
    {"methods"},
    {"alerts"},
    {"engine"},
    {"files", "page"},
    {"kafka", "terminal", "selection", "sklearn", "river"},
    {"induction"},
    {"bridge", "evaluation"},
    {"rulesets", "enumeration"},
    {"cli"},
    {"__init__", "__main__"},
]


def test_imports_follow_the_flow():
    package = Path(stream_fs.__file__).parent
    rank = {name: place for place, layer in enumerate(LAYERS) for name in layer}
    backward = set()
    for path in package.rglob("*.py"):
        relative = path.relative_to(package)
        own = relative.parts[0].removesuffix(".py")
        for other in re.findall(r"(?:from|import) stream_fs(?:\.| import )(\w+)", path.read_text("utf-8")):
            if rank[other] > rank[own]:
                backward.add((relative.as_posix(), other))
    assert backward == set()
