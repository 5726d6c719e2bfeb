"""The terminal's report, of updates that are made by hand, and the demo's."""

import pytest

from stream_fs.messages.updates import Step
from stream_fs.terminal.updates import UpdatePrinter
from tests.cli.commands import call
from tests.page.stories import curved, update


@pytest.fixture
def printed(capsys):
    def printed(update):
        UpdatePrinter().show(update)
        return [" ".join(line.replace("█", "").split()) for line in capsys.readouterr().out.splitlines()]

    return printed


def test_the_curve_shows_that_a_few_features_give_nearly_all(printed):
    lines = printed(curved(list("abcdefghijk"), firm=("a",), stand_ins={"b": ("x", "y")}))
    assert {"a 17% firm", "b 15% one of 3 equals x, y", "c 14%"} <= set(lines)
    assert {"1 39.0% +summary", "2 52.6% +a +b -summary", "11 60.0% +k"} <= set(lines)
    assert "96% of the skill of all 11 with 3 features: a, b, c" in lines


def test_a_long_curve_is_thinned(printed):
    lines = printed(curved([f"f{place}" for place in range(97)]))
    sizes = [int(line.split()[0]) for line in lines if "% +" in line]
    assert sizes == [1, 2, 3, 5, 10, 15, 20, 30, 50, 75, 97]


@pytest.mark.parametrize("skills", [(0.0, 0.0), (-0.2, -0.1), (-0.1, 0.5)])
def test_no_subset_is_praised_for_having_no_skill(skills, printed):
    curve = Step(("[b]\x1b",), skills[0]), Step(("[b]\x1b", "c"), skills[1])
    lines = printed(update(features=curve[1].features, reason="report", curve=curve))
    assert not any("of the skill" in line for line in lines)
    assert rf"1 {skills[0]:.1%} +[b]\x1b" in lines


def test_only_a_published_method_cuts_a_numeric_label(printed):
    assert "the label is a number" in printed(update(reason="report", label_type="numeric"))
    lines = printed(update(reason="report", label_type="numeric", method="entropy"))
    assert "the label is a number, cut into quantile classes" in lines


def test_the_demo_tells_of_an_outage_on_the_terminal_and_in_its_page(folder):
    told = call("demo", "--report", "demo.html").stdout
    assert "An alert named income, and was cleared once it came back." in told
    assert told.index("A feed breaks") < told.index("column-missing") < told.index("The economy turns")
    assert '"kind":"column-missing","features":["income"]' in (folder / "demo.html").read_text("utf-8")
