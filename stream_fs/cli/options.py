"""Options that several subcommands share."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec import inspect

from stream_fs.errors import SettingsError
from stream_fs.files.options import FORMATS, TableOptions
from stream_fs.limits import MAX_NAME_LENGTH
from stream_fs.messages.cells import DATE_ORDERS, DECIMAL_MARKS
from stream_fs.messages.patterns import is_plain_name
from stream_fs.messages.settings import EXTENTS, ROLES, Settings

Command = Callable[..., Any]


class _Text(click.types.StringParamType):
    # Column names hold spaces more often than commas.
    envvar_list_splitter = ","


class _Extent(click.ParamType):
    """The settings say what is wrong with one that is misspelled."""

    name = "N|DURATION"

    def convert(self, value: Any, option: click.Parameter | None, context: click.Context | None) -> Any:
        try:
            return int(value)
        except ValueError:
            return value


_FLAG_TYPES: dict[type, click.ParamType] = {
    inspect.IntType: click.INT,
    inspect.FloatType: click.FLOAT,
    inspect.StrType: click.STRING,
}
_TYPE_FLAGS = {
    "numeric": "Treat this column as numbers.",
    "categorical": "Treat this column as categories.",
    "ignore": "Never choose this column, those of a list (a,b,c) or those that fit a pattern (id_*).",
}


def repeatable(flag: str, description: str, metavar: str = "COLUMN") -> Command:
    return click.option(flag, type=_Text(), multiple=True, metavar=metavar, help=f"{description} Repeatable.")


def _scalar_flags() -> dict[str, Command]:
    """One flag for each scalar setting. None has a default, so that only what was given is passed on."""
    settings = inspect.type_info(Settings)
    assert isinstance(settings, inspect.StructType)
    flags = {}
    for field in settings.fields:
        assert isinstance(field.type, inspect.Metadata)
        schema, kind = field.type.extra_json_schema or {}, field.type.type
        if isinstance(kind, inspect.UnionType):
            kind = kind.types[0]
        choices = kind.values if isinstance(kind, inspect.LiteralType) else schema.get("enum")
        plain_type = _Extent() if field.name in EXTENTS else _FLAG_TYPES.get(type(kind))
        if flag_type := click.Choice(choices) if choices else plain_type:
            description = schema["description"] + (f"  [default: {field.default}]" if field.default else "")
            flags[field.name] = click.option(
                "--" + field.name.replace("_", "-"),
                type=flag_type,
                multiple=field.name == "method",
                help=description,
                metavar="COLUMN" if field.name in ROLES else None,
            )
    return flags


def _read_settings(path: Path) -> dict[str, Any]:
    decode = msgspec.toml.decode if path.suffix.lower() == ".toml" else msgspec.json.decode
    try:
        return decode(path.read_text("utf-8-sig"), type=dict[str, Any])
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path} is not a map of settings in JSON or (as .toml) TOML: {error}") from None


def _costs(given: tuple[str, ...]) -> dict[str, float]:
    costs = {}
    for text in given:
        name, _, cost = text.rpartition("=")
        try:
            costs[name] = float(cost if name else "")
        except ValueError:
            raise SettingsError(
                f"--cost takes a column and a number, such as age=2.5, not {text!r}"
            ) from None
    return costs


def _with_options(command: Command, options: list[Command]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def settings_options(command: Command, *, several_methods: bool = False, own_costs: bool = False) -> Command:
    """Passes `settings`: a checked map of those that the user gave. Flags win over the file.

    With `several_methods`, it also passes the `methods` that were named. With `own_costs`, the command
    heeds the costs itself, so any method may go with them.
    """
    scalars = _scalar_flags()

    def check(settings: dict[str, Any], methods: tuple[str, ...]) -> None:
        for named in [{"method": method} for method in methods] or [{}]:
            Settings().changed(settings | named | ({"costs": None} if own_costs else {}))

    @wraps(command)
    def with_settings(
        *, settings_file: Path | None, keep: tuple[str, ...], cost: tuple[str, ...], **others: Any
    ) -> Any:
        settings = _read_settings(settings_file) if settings_file else {}
        methods = tuple(dict.fromkeys(others["method"]))
        if len(methods) > 1 and not several_methods:
            raise click.UsageError("give --method once; `stream-fs evaluate` is what compares several")
        others["method"] = methods[0] if methods else None
        settings |= {name: value for name in scalars if (value := others.pop(name)) is not None}
        check(settings, methods)
        if keep:
            settings["keep"] = list(keep)
        if cost:
            settings["costs"] = (settings.get("costs") or {}) | _costs(cost)
        if patterns := [text for text in others["ignore"] if not is_plain_name(text)]:
            settings["ignore"] = [*(settings.get("ignore") or ()), *patterns]
            others["ignore"] = filter(is_plain_name, others["ignore"])
        declared: dict[str, Any] = {}
        for column_type in _TYPE_FLAGS:
            for name in others.pop(column_type):
                in_file = (settings.get("columns") or {}).get(name, {}) if column_type == "numeric" else {}
                if declared.setdefault(name, in_file | {"type": column_type})["type"] != column_type:
                    raise SettingsError(f"column {name!r} is given two types")
        if declared:
            settings["columns"] = (settings.get("columns") or {}) | declared
        check(settings, methods)
        if several_methods:
            others["methods"] = methods or ((settings["method"],) if "method" in settings else ())
        return command(settings=settings, **others)

    return _with_options(
        with_settings,
        [
            *scalars.values(),
            repeatable("--keep", "A feature that every reduct must hold."),
            repeatable(
                "--cost",
                f"{'What' if own_costs else 'predictive: what'} a feature costs, if not 1.",
                "COLUMN=COST",
            ),
            *(repeatable(f"--{column_type}", text) for column_type, text in _TYPE_FLAGS.items()),
            click.option(
                "--settings",
                "settings_file",
                type=click.Path(exists=True, dir_okay=False, path_type=Path),
                help="A JSON or TOML file of settings. Flags win over it.",
            ),
        ],
    )


def table_options(command: Command) -> Command:
    """Passes `table`: the `TableOptions` that say how to read a file."""

    @wraps(command)
    def with_table(**others: Any) -> Any:
        table = TableOptions(**{field.name: others.pop(field.name) for field in fields(TableOptions)})
        return command(table=table, **others)

    return _with_options(
        with_table,
        [
            click.option(
                "--label",
                metavar="COLUMN",
                help="The label column: a name, or a position (1 first, -1 last).",
            ),
            click.option("--unlabelled", is_flag=True, help="The table has no label column."),
            click.option("--id", metavar="COLUMN", help="The column that holds each row's key."),
            click.option(
                "--file-format", type=click.Choice(FORMATS), help="The format, if the name does not tell."
            ),
            click.option(
                "--header/--no-header", default=None, help="Whether the first row names the columns."
            ),
            click.option("--skip-rows", type=click.IntRange(0), metavar="N", help="Lines above the table."),
            click.option("--delimiter", metavar="CHARACTER", help=r"What separates cells; \t is a tab."),
            click.option("--decimal", type=click.Choice(DECIMAL_MARKS), help="The decimal mark."),
            click.option(
                "--date-order",
                type=click.Choice(DATE_ORDERS),
                help="How to read 01/02/2024.",
            ),
            repeatable("--missing", "Text that means a missing cell, in place of ?, NA and N/A.", "TEXT"),
            click.option(
                "--text-encoding", default="utf-8", metavar="NAME", help="Such as cp1252 or utf-16."
            ),
            click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
        ],
    )


json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one update per line as JSON, and nothing else there."
)


def checked_name(context: click.Context, option: click.Parameter, name: str) -> str:
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise click.BadParameter(f"a name must be printable text of 1 to {MAX_NAME_LENGTH:,} characters")
    return name


dataset_option = click.option(
    "--dataset",
    default="default",
    metavar="NAME",
    callback=checked_name,
    help="The dataset for a table's rows, and for events that name none.",
)


def _checked_folder(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}")
    return path


report_option = click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="FILE.html",
    callback=_checked_folder,
    help="Write the timeline as one page that works offline.",
)
