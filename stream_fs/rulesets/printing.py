"""Rules, for a terminal."""

from rich.console import Group
from rich.table import Table
from rich.text import Text

from stream_fs.rulesets.ruleset import RuleSet
from stream_fs.text import counted, listed, plain


def rendered(rules: RuleSet) -> Group:
    conditions = sum(len(rule.conditions) for rule in rules)
    title = Text.assemble(
        "\n",
        (counted(len(rules) - 1, "rule"), "bold"),
        f" with {counted(conditions, 'condition')}",
        f", over {listed(rules.features, 40)}" if rules.features else "",
        (f"  {rules.method}" if rules.method else "", "dim"),
    )
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column(justify="right", style="dim", no_wrap=True)
    table.add_column("if", overflow="fold")
    table.add_column(Text(plain(rules.label)), style="bold", overflow="fold")
    table.add_column("support", justify="right", no_wrap=True)
    table.add_column("confidence", justify="right", no_wrap=True)
    table.add_column(no_wrap=True)
    for number, rule in enumerate(rules, start=1):
        table.add_row(
            str(number),
            Text(" and ".join(map(str, rule.conditions)) or "otherwise"),
            Text(plain(rule.label_text)),
            f"{rule.support:,}",
            _share(rule.confidence) if rule.support else "",
            rule.kind if rule.conditions else "",
        )
    remark = (
        f"The first rule that fits a row decides. Of the table's {counted(rules.rows, 'labelled row')}, "
        f"they get {_share(rules.accuracy)} right.\nFor new rows, see `evaluate --rules`."
    )
    return Group(title, table, Text(remark, "dim"))


def _share(share: float) -> str:
    """Only all is 100%."""
    return "100%" if share == 1 else f"{min(share, 0.999):.1%}"
