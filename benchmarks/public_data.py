"""Loads a folder of public data sets: NAME.csv or NAME.csv.gz, with its column types in NAME.json."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd


@dataclass(frozen=True)
class PublicSet:
    name: str
    frame: pd.DataFrame
    label: str
    numeric: list[str]
    categorical: list[str]
    is_regression: bool = False
    #: Columns that say when a row happened and whose it is. They are no features.
    time: str | None = None
    group: str | None = None

    @property
    def features(self) -> list[str]:
        return [name for name in self.frame.columns if name not in (self.label, self.time, self.group)]

    @property
    def columns(self) -> dict[str, dict[str, str]]:
        """The published types, as the `columns` setting takes them."""
        return {
            name: {"type": "numeric" if name in self.numeric else "categorical"} for name in self.features
        }


def set_names(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.json"))


def load_set(folder: Path, name: str) -> PublicSet:
    about = json.loads((folder / f"{name}.json").read_text())
    is_regression = about.get("task") == "regression"
    types = dict.fromkeys(about["categorical"], "str") | dict.fromkeys(about["numeric"], "float64")
    types[about["label"]] = "float64" if is_regression else "str"
    frame = pd.read_csv(next(folder.glob(f"{name}.csv*")), dtype=types, keep_default_na=False, na_values=[""])
    roles = is_regression, about.get("time"), about.get("group")
    return PublicSet(name, frame, about["label"], about["numeric"], about["categorical"], *roles)


def load_sets(folders: Sequence[Path], names: Iterable[str] | None = None) -> Iterator[PublicSet]:
    """Those named, or all, from whichever folder has each."""
    homes = {name: folder for folder in folders for name in set_names(folder)}
    return (load_set(homes[name], name) for name in names or homes)
