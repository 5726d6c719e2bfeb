"""What the page shows, tried on a report."""

import pytest
from playwright.sync_api import expect

from stream_fs.messages.updates import Ranked, Skill
from stream_fs.page import History, render_report
from tests.cli.commands import call
from tests.page.browser import trace
from tests.page.stories import alert, curved, update, wandering

MARKUP = (
    "<script>",
    "</script><img src=x onerror=alert(1)>",
    "<b>a</b>&amp;",
    "%{x} $$",
    "__proto__",
    "größe",
)


@pytest.fixture
def open_report(page, tmp_path):
    def open_report(history):
        path = tmp_path / "report.html"
        path.write_text(render_report(history), encoding="utf-8")
        requests = []
        page.on("request", lambda request: request.url.startswith("data:") or requests.append(request.url))
        page.goto(path.as_uri())
        assert requests == [path.as_uri()]

    return open_report


def test_markup_in_names_stays_text(page, open_report):
    history, name, text = History(), "__proto__", MARKUP[1]
    history.record(update(name, 1, MARKUP[:2]))
    remarks = {"why": text, "notes": (text,), "ignored": {text: text}, "leaks": (text,)}
    history.record(update(name, 2, MARKUP, MARKUP[:2], **remarks))
    history.alert(alert(150, dataset=name, features=(text,), text=text))
    history.reject(name, text, "<!--")
    history.reject(text, text, "line 2")
    open_report(history)
    expect(page.locator("nav .name")).to_have_text([name, text])
    expect(page.locator("#chart .ytick")).to_have_text(
        ["column-missing", MARKUP[0], text[:27] + "…", *MARKUP[2:]]
    )
    expect(page.locator("#reduct > ul .left")).to_have_text([MARKUP[0], text + "leak?", *MARKUP[2:]])
    for part in ("raised", "alerts", "changes", "notices", "rejections"):
        expect(page.locator(f"#{part}")).to_contain_text(text)
    page.locator("#chart .trace").nth(3).locator(".point").hover(force=True)
    expect(page.locator("#chart .hovertext")).to_contain_text(text)
    assert page.locator("#page :is(img, b, script)").count() == 0


@pytest.mark.slow
def test_a_thousand_datasets_can_be_filtered_and_opened(page, open_report):
    open_report(wandering(datasets=1_003, updates=3))
    expect(page.locator("nav a")).to_have_count(1_000)
    expect(page.locator("nav")).to_contain_text("Filter to see 3 more")
    page.locator("#filter").press_sequentially("1002")
    page.click("nav a")
    expect(page.locator("h1")).to_have_text("set-1002")
    expect(page.locator("#chart .point")).not_to_have_count(0)


@pytest.mark.slow
def test_a_long_history_says_what_it_leaves_out(page, open_report):
    history = wandering(datasets=1, updates=10_050)
    open_report(history)
    expect(page.locator("#caption")).to_contain_text(
        "40 of 60 features are shown. 50 earlier updates are not"
    )
    assert set(history.summary("set-0000").features) <= set(page.locator(".ytick").all_text_contents())
    expect(page.locator("#changes .more")).to_contain_text("The newest 8 of 9,")
    page.click("#changes button")
    page.click("#changes button")
    expect(page.locator("#changes li")).to_have_count(200)


def test_a_report_shows_its_ranking_its_curve_and_which_picks_are_firm(page, open_report):
    history, ranking = History(), (Ranked(MARKUP[1], 1.5), Ranked("other", 0.25))
    history.record(curved(MARKUP, firm=MARKUP[:1], stand_ins={MARKUP[1]: MARKUP[2:4]}, ranking=ranking))
    history.record(curved(MARKUP, dataset="moved on", ranking=ranking))
    history.record(update("moved on", 2))
    history.record(update("without"))
    open_report(history)
    expect(page.locator("#ranking li")).to_have_text([f"1{MARKUP[1]}1.50", "2other0.25"])
    expect(page.locator("#ranking strong")).to_have_text([MARKUP[1]])
    expect(page.locator("#curve .point")).to_have_count(len(MARKUP))
    expect(page.locator("#enough")).to_have_text(
        f"96% of the skill of all 6 with 3 features: {', '.join(MARKUP[:3])}"
    )
    expect(page.locator("#sizes li").nth(1)).to_have_text(f"2+ {MARKUP[0]} + {MARKUP[1]} − summary 52.6%")
    expect(page.locator("#reduct .tag")).to_have_text(["firm"])
    expect(page.locator("#reduct")).to_contain_text(f"could be replaced by {MARKUP[2]} or {MARKUP[3]}")
    assert page.locator("#page :is(img, b, script)").count() == 0
    page.click("nav a:has-text('moved on')")
    expect(page.locator("#ranking")).to_contain_text("at event 100; the reduct has changed since")
    page.click("nav a:has-text('without')")
    expect(page.locator("#ranking")).to_contain_text("They come with a report")
    expect(page.locator("#sizes")).to_have_count(0)


def test_skill_and_alerts_are_drawn_against_dates_and_importance_only_where_it_was_measured(
    page, open_report
):
    history, days = History(), [f"2024-03-0{day}T00:00:00.000" for day in range(1, 6)]
    history.record(update(time=f"{days[0]}Z", skill=Skill(0.5, 0, 0.01)))
    history.alert(alert(110, time=f"{days[1]}Z"))
    history.alert(alert(120, "cleared", time=f"{days[2]}Z"))
    history.alert(alert(130, kind="skill-fell", time=f"{days[3]}Z"))
    history.record(update("loans", 2, ("age", "debt"), ("age",), time=f"{days[4]}Z", skill=Skill(0.2, 0, 0)))
    open_report(history)
    expect(page.locator("#raised li")).to_have_text(
        ["skill-fellsince event 130, 2024-03-04 00:00:00 UTCraised at 130"]
    )
    assert (trace(page, "measure")["x"], trace(page, "measure")["y"]) == (days[::4], [0.5, 0.2])
    assert trace(page, "joined")["y"] == [None, 0.5, None, 0.2]
    assert trace(page, "outages")["x"] == [days[1], days[2], None, days[3], days[4], None]
    assert trace(page, "stays")["x"][:3] == [days[0], days[4], None]
    assert trace(page, "importance")["x"] == [days[0], days[4], days[4]]
    page.select_option("#axis", "events")
    assert trace(page, "outages")["x"] == [110, 120, None, 130, 200, None]


def test_a_files_report_bears_its_name_opens_on_a_measure_that_moves_and_explains_its_words(page, tmp_path):
    table, report = tmp_path / "customers.csv", tmp_path / "report.html"
    table.write_text("a,b,y\n" + "".join(f"{n % 2},{n % 3},{n % 5 == 0}\n" for n in range(60)))
    call("run", str(table), "--label", "y", "--method", "granularity", "--report", str(report))
    page.goto(report.as_uri())
    expect(page.locator("h1")).to_have_text("customers.csv")
    expect(page.locator("#measure")).to_have_value("labelled")
    assert any(trace(page, "measure")["y"])
    assert {"Reduct", "Stand-ins", "Core", "Skipped"} <= set(page.locator("#glossary dt").all_inner_texts())
