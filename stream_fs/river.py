"""A River transformer. Needs the `river` extra."""

from collections.abc import Hashable, Iterable
from typing import Any, Literal

from river.base import Transformer
from river.stream import iter_frame

from stream_fs.engine.dataset import Dataset
from stream_fs.errors import SettingsError


class ReductSelector(Transformer):
    """Keeps the features of the reduct of the newest rows. The keywords are the settings of `Dataset`.

    `window` has a default here, as a River model must not grow for ever. `if_empty` says which
    features pass while the reduct is empty, as it is at first: "all" or "none".
    A key that a row lacks is a missing cell, and a key that is not text is named by its `str`.
    """

    def __init__(
        self,
        method: str = "predictive",
        window: int | str | None = 10_000,
        if_empty: Literal["all", "none"] = "all",
        **settings: Any,
    ) -> None:
        if if_empty not in ("all", "none"):
            raise SettingsError('if_empty must be "all" or "none"')
        self.method, self.window, self.if_empty, self.settings = method, window, if_empty, settings
        self.dataset = Dataset(method=method, window=window, **settings)
        #: Those of the last row, which are columns already.
        self._keys: set[str] = set()

    @property
    def _supervised(self) -> bool:
        return True

    def learn_one(self, x: dict[Hashable, Any], y: Any) -> None:
        values: dict[Any, Any] = x
        if x.keys() != self._keys:
            # Ties go to the earlier column, and in River the order of keys must not matter.
            values = {str(key): x[key] for key in sorted(x, key=str)}
        self.dataset.add(self.dataset.sequence, values, y)
        if values is not x:
            self._keys = set(values)

    def transform_one(self, x: dict[Hashable, Any]) -> dict[Hashable, Any]:
        return {key: x[key] for key in self._passing(x)}

    def learn_many(self, X: Any, y: Any) -> None:
        """The same as `learn_one` for each row of a frame."""
        for x, label in iter_frame(X, y):
            self.learn_one(x, label)

    def transform_many(self, X: Any) -> Any:
        return X[self._passing(X.columns)]

    def _passing(self, keys: Iterable[Hashable]) -> list[Hashable]:
        reduct = self.dataset.reduct
        if not reduct and self.if_empty == "all":
            roles = self.dataset.settings.roles
            return [key for key in keys if str(key) not in roles]
        return [key for key in keys if str(key) in reduct]
