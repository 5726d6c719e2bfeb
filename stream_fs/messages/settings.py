"""A dataset's settings. The command's flags and the JSON Schemas are made from these types."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from stream_fs.errors import SettingsError
from stream_fs.limits import MAX_NAME_LENGTH
from stream_fs.messages.names import is_unicode
from stream_fs.messages.patterns import matcher

METHODS = ("predictive", "granularity", "entropy", "partition-distance", "cross-similarity", "multiset")
DEFAULT_METHOD = METHODS[0]
Share = Annotated[float, Meta(ge=0, le=1)]
ColumnName = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
#: Settings that name a column which describes a row, and so is never a feature.
ROLES = ("time", "group", "weight")
#: Settings that would change a published method, and so are refused with one.
_DEFAULT_METHOD_ONLY = ("weight", "max_features", "costs")
#: Settings that are a count of rows, or a duration.
EXTENTS = ("window", "wait")
#: As `time`, each Kafka record's own timestamp. The worker puts it in a column of this name.
RECORD_TIME = "$timestamp"
#: By default a row waits so many windows for its label: outcomes lag far behind, but memory must be bounded.
WINDOWS_TO_WAIT = 10

_NOT_UNICODE = "bad setting: its text holds half of a surrogate pair, which is not Unicode"
_SECONDS_IN = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}
_DURATION = r"^[0-9]{1,12}(\.[0-9]{1,6})?[smhd]$"
Extent = Annotated[int, Meta(ge=1, le=2**31)] | Annotated[str, Meta(extra_json_schema={"pattern": _DURATION})]


class ColumnSettings(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What the user declares about one column."""

    type: Literal["numeric", "categorical", "ignore"] | None = None
    range: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if self.range is not None and not 0 < self.range[1] - self.range[0] < float("inf"):
            raise ValueError("a range must be two finite numbers, the lower one first")
        if self.range is not None and self.type == "categorical":
            raise ValueError("a categorical column cannot have a range")

    @property
    def declared_type(self) -> str | None:
        return self.type or ("numeric" if self.range else None)


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a dataset selects. Null stands for the method's own default, or for none."""

    method: Annotated[
        str, Meta(description="How subsets are scored.", extra_json_schema={"enum": list(METHODS)})
    ] = DEFAULT_METHOD
    window: Annotated[
        Extent | None,
        Meta(
            description="Keep the newest N labelled rows and the newest N unlabelled ones. "
            "With a time, it may be a duration: 90s, 15m, 12h, 30d."
        ),
    ] = None
    wait: Annotated[
        Extent | None,
        Meta(
            description="How long a row waits for its label, in the window's unit. By default, ten windows."
        ),
    ] = None
    time: Annotated[
        ColumnName | None,
        Meta(
            description="The column that says when a row happened: a date, a timestamp "
            f"or seconds since 1970. In Kafka, {RECORD_TIME} is the record's own."
        ),
    ] = None
    group: Annotated[
        ColumnName | None, Meta(description="The column that says whose row it is, such as a customer.")
    ] = None
    weight: Annotated[ColumnName | None, Meta(description="predictive: the column of row weights.")] = None
    max_features: Annotated[
        Annotated[int, Meta(ge=1, le=2**31)] | None,
        Meta(description="predictive: the best reduct of at most this many features."),
    ] = None
    costs: Annotated[
        dict[str, Annotated[float, Meta(ge=0, le=1e12)]] | None,
        Meta(
            description="predictive: of subsets that predict about as well, the cheapest wins. "
            "An unnamed column costs 1."
        ),
    ] = None
    label_type: Annotated[
        Literal["classes", "numeric"] | None,
        Meta(description="Whether labels are classes or a quantity."),
    ] = None
    radius: Annotated[Share | None, Meta(description="Neighbourhood size, in scaled units from 0 to 1.")] = (
        None
    )
    tolerance: Annotated[
        Annotated[float, Meta(ge=0, lt=1)] | None,
        Meta(description="Share of the discerning power that the reduct may give up."),
    ] = None
    scale: Annotated[Literal["rank", "minmax"], Meta(description="How numbers map to [0, 1].")] = "rank"
    choice: Annotated[
        Literal["contrast", "significance"], Meta(description="How the next feature is picked.")
    ] = "contrast"
    hesitancy: Annotated[
        Annotated[float, Meta(ge=0, le=1e6)] | None,
        Meta(description="partition-distance: one lambda for all features."),
    ] = None
    cut: Annotated[Share | None, Meta(description="cross-similarity: a lower similarity counts as 0.")] = None
    agreement: Annotated[
        Annotated[float, Meta(ge=0, lt=1)] | None,
        Meta(description="multiset: the largest Hellinger distance at which two cells agree."),
    ] = None
    min_gain: Annotated[
        Share | None, Meta(description="multiset: selection stops at a significance this small.")
    ] = None
    columns: Annotated[dict[str, ColumnSettings], Meta(description="Declared types and ranges.")] = {}
    keep: Annotated[tuple[str, ...] | None, Meta(description="Features that every reduct must hold.")] = None
    ignore: Annotated[
        tuple[str, ...] | None,
        Meta(description="Columns never to choose, unless kept or declared: names, a,b,c or id_*."),
    ] = None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"method must be one of {', '.join(METHODS)}")
        for name in self.keep or ():
            if name in self.columns and self.columns[name].type == "ignore":
                raise ValueError(f"column {name!r} cannot be both kept and ignored")
            if name in self.roles:
                raise ValueError(
                    f"column {name!r} is the {self.roles[name]}, so it cannot be kept as a feature"
                )
        for role in ROLES:
            if (name := getattr(self, role)) is not None and self.roles[name] != role:
                raise ValueError(f"column {name!r} cannot be both the {role} and the {self.roles[name]}")
        for name in _DEFAULT_METHOD_ONLY:
            if self.is_published and getattr(self, name):
                raise ValueError(
                    f"{name} needs the default method, {DEFAULT_METHOD}; {self.method} runs only as published"
                )
        if self.max_features and (kept := len(set(self.keep or ()))) > self.max_features:
            raise ValueError(f"{kept:,} features are to be kept, but max_features is {self.max_features:,}")
        for name in EXTENTS:
            extent = getattr(self, name)
            if isinstance(extent, str) and not (re.fullmatch(_DURATION, extent) and _size(extent)):
                raise ValueError(
                    f"{name} must be a number of rows, or a duration such as 90s, 15m, 12h or 30d, "
                    f"not {extent[:80]!r}"
                )
            if isinstance(extent, str) and self.time is None:
                raise ValueError(
                    f"a {name} of {extent} needs `time`, the column that says when a row happened"
                )
        if self.window and self.wait and isinstance(self.wait, str) != self.has_duration:
            raise ValueError("wait must be in the window's unit: both numbers of rows, or both durations")

    @property
    def is_published(self) -> bool:
        """Whether the method is one from a paper."""
        return self.method != DEFAULT_METHOD

    @property
    def has_duration(self) -> bool:
        return isinstance(self.window, str)

    @property
    def extents(self) -> tuple[float, float] | None:
        """The window and the wait, in rows or in seconds, if there is a window."""
        if self.window is None:
            return None
        window = _size(self.window)
        return window, WINDOWS_TO_WAIT * window if self.wait is None else _size(self.wait)

    @property
    def roles(self) -> dict[str, str]:
        """The role of each column that has one."""
        return {name: role for role in ROLES if (name := getattr(self, role)) is not None}

    @property
    def pinned(self) -> set[str]:
        """The columns that are needed however few rows name them."""
        return {*self.roles, *(self.keep or ())}

    def column_type(self, name: str) -> str | None:
        """A column's role, or else its declared type, if it has either."""
        if role := self.roles.get(name):
            return role
        if name == RECORD_TIME:  # It stays in the table when `time` changes, and is still no feature.
            return "ignore"
        if name in self.columns and (declared := self.columns[name].declared_type):
            return declared
        is_ignored = self.ignore and matcher(self.ignore)(name) and name not in (self.keep or ())
        return "ignore" if is_ignored else None

    def stays_as_typed(self, name: str) -> bool:
        """Whether a column's text is left as it is, even where it looks like a number or a date."""
        return self.column_type(name) in ("categorical", "ignore", "group")

    def changed(self, changes: Mapping[str, Any]) -> Settings:
        """These settings with the named ones replaced. `columns` is merged column by column."""
        unknown = [name for name in changes if name not in self.__struct_fields__]
        if unknown:
            known = ", ".join(self.__struct_fields__)
            raise SettingsError(f"there is no setting {str(unknown[0])[:80]!r}; the settings are {known}")
        merged = msgspec.structs.asdict(self) | dict(changes)
        if isinstance(merged["columns"], Mapping):
            merged["columns"] = self.columns | dict(merged["columns"])
        try:
            plain = msgspec.to_builtins(merged, enc_hook=lambda number: number.tolist())
            settings = msgspec.convert(plain | {"columns": plain["columns"] or {}}, Settings)
        except RecursionError:
            raise SettingsError("bad setting: it is nested too deeply") from None
        except UnicodeError:
            raise SettingsError(_NOT_UNICODE) from None
        except (msgspec.ValidationError, AttributeError, TypeError) as error:
            raise SettingsError(f"bad setting: {error}{_allowed_values(str(error))}") from None
        listed = settings.columns, settings.roles, settings.keep, settings.ignore, settings.costs
        if not all(is_unicode(name) for names in listed for name in names or ()):
            raise SettingsError(_NOT_UNICODE)
        return settings


def _size(extent: int | str) -> float:
    return float(extent[:-1]) * _SECONDS_IN[extent[-1]] if isinstance(extent, str) else extent


def refuse_record_time(settings: Mapping[str, Any]) -> None:
    """For settings that are given where events do not come in Kafka records."""
    if settings.get("time") == RECORD_TIME:
        raise SettingsError(
            f"time {RECORD_TIME} is a Kafka record's timestamp, but these rows are not in Kafka"
        )


def _allowed_values(message: str) -> str:
    choices = {
        ".label_type`": "classes, numeric",
        ".scale`": "rank, minmax",
        ".choice`": "contrast, significance",
        ".type`": "numeric, categorical, ignore",
    }
    return next((f"; use one of {values}" for path, values in choices.items() if message.endswith(path)), "")
