"""A comparison, for a terminal."""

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


def rendered(comparison: Comparison) -> Group:
    title = Text.assemble(
        "\n",
        (f"{len(comparison.features):,} of {counted(comparison.all_features, 'feature')}", "bold"),
        f", by {comparison.method}" if comparison.method else "",
        f": {listed(comparison.features, 40)}" if comparison.features else "",
    )
    remarks = (Text(remark, "dim") for remark in _remarks(comparison))
    tables = [_scores(metric, scores) for metric in _METRICS if (scores := getattr(comparison, metric))]
    parts: list[Text | Table] = [title, Text(_split(comparison.split)), *tables, _decisions(comparison)]
    return Group(*(line for part in parts for line in (part, Text())), *remarks)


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


def _scores(metric: str, scores: dict[str, Score]) -> Table:
    first = next(iter(scores.values()))
    factor, unit, digits = (100, "%", 1) if metric == "accuracy" else (1, "", 3)
    if metric == "mae" and 0 < first.baseline < float("inf"):
        digits = max(3 - floor(log10(first.baseline)), 0)

    def shown(value: float, sign: str = "") -> str:
        return f"{factor * value:{sign}z,.{digits}f}"

    table = _table(f"{_METRICS[metric]}, {counted(first.folds, 'fold')}", "subset", "all", "difference")
    for name, score in scores.items():
        error = "" if score.standard_error is None else f" ± {shown(score.standard_error)}"
        difference = shown(score.subset - score.all, "+") + error
        table.add_row(MODELS[name], shown(score.subset) + unit, shown(score.all) + unit, difference)
    table.add_row("no features", *[shown(first.baseline) + unit] * 2, style="dim")
    return table


def _decisions(comparison: Comparison) -> Table:
    table = _table("decision performance", "subset", "all")
    for measure in DecisionPerformance.__struct_fields__:
        style = "," if measure == "blocks" else ".4f"
        sides = comparison.decision_performance.values()
        cells = [format(getattr(side, measure), style) if side else "capped" for side in sides]
        table.add_row(measure.replace("_", " "), *cells)
    return table


def _remarks(comparison: Comparison) -> list[str]:
    remarks = []
    if comparison.method:
        sizes = ", ".join(str(len(features)) for features in comparison.fold_features)
        remarks.append(f"Each fold selected from its own training rows. Their sizes: {sizes}.")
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
    if None in comparison.decision_performance.values():
        remarks.append("The cap on blocks was hit: missing cells make too many. A smaller --sample may fit.")
    return remarks
