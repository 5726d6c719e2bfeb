"""Comparisons, for a terminal."""

from collections.abc import Sequence
from math import floor, log10

from rich.console import Group
from rich.table import Table
from rich.text import Text

from stream_fs.evaluation.comparison import Comparison
from stream_fs.evaluation.decisions import DecisionPerformance
from stream_fs.evaluation.models import MODELS
from stream_fs.evaluation.scores import Score
from stream_fs.evaluation.splitting import Split
from stream_fs.text import counted, listed

_METRICS = {
    "r2": "R²",
    "mae": "mean absolute error",
    "accuracy": "accuracy",
    "auc": "AUC",
    "average_precision": "average precision",
}
_TESTED_ON = {
    "random": "its share of each class",
    "time": "rows later than those it learned from",
    "group": "groups that it did not learn from",
    "time and group": "later rows of groups that it did not learn from",
}


def rendered(comparisons: Sequence[Comparison]) -> Group:
    """Several are set side by side. They must be of the same folds."""
    first = comparisons[0]
    remarks = (Text(remark, "dim") for remark in _remarks(comparisons))
    parts: list[Text | Table] = [
        Text("").join(map(_title, comparisons)),
        Text(_split(first.split)),
        *(_scores(metric, comparisons) for metric in _METRICS if getattr(first, metric)),
        *([_rules(comparisons)] if first.rules else []),
        _decisions(comparisons),
    ]
    return Group(*(line for part in parts for line in (part, Text())), *remarks)


def _title(comparison: Comparison) -> Text:
    return Text.assemble(
        "\n",
        (f"{len(comparison.features):,} of {counted(comparison.all_features, 'feature')}", "bold"),
        f", by {comparison.method}" if comparison.method else "",
        f": {listed(comparison.features, 40)}" if comparison.features else "",
    )


def _headings(comparisons: Sequence[Comparison]) -> list[str]:
    return ["subset"] if len(comparisons) == 1 else [str(each.method) for each in comparisons]


def _split(split: Split) -> str:
    how = "at random" if split.by == "random" else f"by {split.by}"
    groups = f" There are {split.groups:,} groups." if split.groups else ""
    return f"Split {how}, because {split.why}.\nEach fold is tested on {_TESTED_ON[split.by]}.{groups}"


def _table(title: str, *headings: str) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column(title, min_width=28)
    for heading in headings:
        table.add_column(heading, justify="right", min_width=8)
    return table


def _scores(metric: str, comparisons: Sequence[Comparison]) -> Table:
    sides: list[dict[str, Score]] = [getattr(each, metric) for each in comparisons]
    first = next(iter(sides[0].values()))
    factor, unit, digits = (100, "%", 1) if metric == "accuracy" else (1, "", 3)
    if metric == "mae" and 0 < first.baseline < float("inf"):
        digits = max(3 - floor(log10(first.baseline)), 0)

    def shown(value: float, sign: str = "") -> str:
        return f"{factor * value:{sign}z,.{digits}f}"

    def error(score: Score) -> str:
        return "" if score.standard_error is None else f" ± {shown(score.standard_error)}"

    is_alone, title = len(sides) == 1, f"{_METRICS[metric]}, {counted(first.folds, 'fold')}"
    table = _table(title, *_headings(comparisons), "all", *["difference"] * is_alone)
    for name, score in sides[0].items():
        cells = [shown(side[name].subset) + unit + ("" if is_alone else error(side[name])) for side in sides]
        difference = shown(score.subset - score.all, "+") + error(score)
        table.add_row(MODELS[name], *cells, shown(score.all) + unit, *[difference] * is_alone)
    table.add_row("no features", *[shown(first.baseline) + unit] * (len(sides) + 1), style="dim")
    return table


def _rules(comparisons: Sequence[Comparison]) -> Table:
    table = _table(f"rules, {counted(len(comparisons[0].fold_features), 'fold')}", *_headings(comparisons))
    for measure, style in (
        ("accuracy", ".1%"),
        ("coverage", ".1%"),
        ("rules", ",.1f"),
        ("conditions", ",.1f"),
    ):
        table.add_row(measure, *(format(getattr(each.rules, measure), style) for each in comparisons))
    return table


def _decisions(comparisons: Sequence[Comparison]) -> Table:
    table = _table("decision performance", *_headings(comparisons), "all")
    sides = [each.decision_performance["subset"] for each in comparisons]
    sides.append(comparisons[0].decision_performance["all"])
    for measure in DecisionPerformance.__struct_fields__:
        style = "," if measure == "blocks" else ".4f"
        cells = [format(getattr(side, measure), style) if side else "capped" for side in sides]
        table.add_row(measure.replace("_", " "), *cells)
    return table


def _remarks(comparisons: Sequence[Comparison]) -> list[str]:
    comparison, remarks = comparisons[0], []
    sizes = [", ".join(str(len(features)) for features in each.fold_features) for each in comparisons]
    if len(comparisons) > 1:
        sizes = [f"{some} by {each.method}" for some, each in zip(sizes, comparisons, strict=True)]
        remarks.append("After ± is the standard error of a method's difference from all features.")
    if comparison.method:
        remarks.append(f"Each fold selected from its own training rows. Their sizes: {'; '.join(sizes)}.")
    if comparison.label_type == "numeric":
        remarks.append("The label is a number. For accuracy and blocks it is cut into quantile classes.")
    elif not any(score.folds == len(comparison.fold_features) for score in comparison.auc.values()):
        remarks.append("A fold whose test rows all have one label has no AUC or average precision.")
    if comparison.split.copies:
        remarks.append(f"Copies stayed with their originals: {counted(comparison.split.copies, 'row')}.")
    if comparison.sample < comparison.labelled:
        remarks.append(
            f"Models and blocks used at most {comparison.sample:,} "
            f"of the {comparison.labelled:,} labelled rows (--sample)."
        )
    if any(None in each.decision_performance.values() for each in comparisons):
        remarks.append("The cap on blocks was hit: missing cells make too many. A smaller --sample may fit.")
    return remarks
