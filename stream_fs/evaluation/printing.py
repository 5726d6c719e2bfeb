"""A comparison, for a terminal."""

from rich.console import Group
from rich.table import Table
from rich.text import Text

from stream_fs.evaluation.classifiers import CLASSIFIERS
from stream_fs.evaluation.comparison import Comparison
from stream_fs.evaluation.decisions import DecisionPerformance
from stream_fs.text import counted, listed


def rendered(comparison: Comparison) -> Group:
    title = Text.assemble(
        "\n",
        (f"{len(comparison.features):,} of {counted(comparison.all_features, 'feature')}", "bold"),
        f", by {comparison.method}" if comparison.method else "",
        f": {listed(comparison.features, 40)}" if comparison.features else "",
    )
    remarks = (Text(remark, "dim") for remark in _remarks(comparison))
    return Group(title, Text(), _accuracy(comparison), Text(), _decisions(comparison), Text(), *remarks)


def _table(title: str, *headings: str) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column(title, min_width=22)
    for heading in headings:
        table.add_column(heading, justify="right", min_width=8)
    return table


def _accuracy(comparison: Comparison) -> Table:
    table = _table(f"accuracy, {len(comparison.fold_features)} folds", "subset", "all", "difference")
    for name, score in comparison.accuracy.items():
        difference = f"{100 * (score.subset - score.all):+z.1f} ± {100 * score.standard_error:.1f}"
        table.add_row(CLASSIFIERS[name], f"{score.subset:.1%}", f"{score.all:.1%}", difference)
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
    remarks = [f"Guessing the commonest class scores {comparison.commonest_class:.1%}."]
    if comparison.method:
        sizes = ", ".join(str(len(features)) for features in comparison.fold_features)
        remarks.append(f"Each fold selected from its own training rows. Their sizes: {sizes}.")
    if comparison.label_type == "numeric":
        remarks.append("The label is a number, cut into quantile classes.")
    if comparison.sample < comparison.labelled:
        remarks.append(
            f"Classifiers and blocks used at most {comparison.sample:,} "
            f"of the {comparison.labelled:,} labelled rows (--sample)."
        )
    if None in comparison.decision_performance.values():
        remarks.append("The cap on blocks was hit: missing cells make too many. A smaller --sample may fit.")
    return remarks
