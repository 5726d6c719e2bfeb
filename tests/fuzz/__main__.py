"""`python -m tests.fuzz events|files FOLDER [libFuzzer's flags]`. Needs atheris."""

import sys
from pathlib import Path

import atheris

ROOT = Path(__file__).parents[2]
# Numba compiles from bytecode, so the folders that hold kernels must stay as they are.
kernels = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for folder in ("compiled", "table", "counting", "methods")
    for path in (ROOT / "stream_fs" / folder).rglob("*.py")
]
with atheris.instrument_imports(include=["stream_fs"], exclude=kernels):
    from tests.fuzz import targets

target, corpus = getattr(targets, sys.argv[1]), Path(sys.argv[2])
corpus.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(targets.SEEDS[target]):
    (corpus / f"seed-{number}").write_bytes(seed)
atheris.Setup([sys.argv[0], *sys.argv[2:]], target)
atheris.Fuzz()
