"""The page while its worker's answers change, fail or stop."""

import time

from playwright.sync_api import expect

from stream_fs.messages.standing import SetAside
from tests.page.browser import fact, trace
from tests.page.stories import alert, curved, stand, update

ODD = "a/b?&#<script>/updates"


def test_an_empty_page_says_how_to_send_data_and_then_follows_it(site, page):
    page.goto(site.url)
    expect(page.locator("#empty")).to_contain_text("stream-fs feed TABLE.csv")
    stand(site.history, ODD, version=0, sequence=17, rows=17, labelled=0, last_event=time.time() - 7_300)
    expect(fact(page, "Rows")).to_have_text(["17", "0 labelled"])
    expect(fact(page, "Last event").first).to_have_text("2 hours ago")

    site.history.record(update(ODD, 1, (), why="no row has a label", measure={}))
    expect(page.locator("#reduct")).to_contain_text("Empty. No row has a label.")
    site.history.record(update(ODD, 2, ("debt",), rows=17))
    stand(site.history, ODD, version=2)
    expect(fact(page, "Rows").first).to_have_text("20,000")
    expect(page.locator("#chart .ytick")).to_have_text(["debt"])

    site.history.alert(alert(300, dataset=ODD))
    site.history.alert(alert(300, dataset=ODD, kind="set-aside"))
    stand(site.history, ODD, version=2, set_aside=SetAside(cause="MemoryError in grow", kept=5))
    expect(page.locator("#raised")).to_contain_text("raised at 300")
    expect(page.locator("#aside")).to_contain_text("Events that wait: 5.MemoryError in grow")
    site.history.alert(alert(400, "cleared", dataset=ODD))
    expect(page.locator("#alerts .tag")).to_have_text(["cleared", "raised", "raised"])
    expect(page.locator("#raised")).to_have_count(0)


def test_a_long_history_is_read_whole_and_a_dataset_that_begins_again_replaces_it(site, page):
    for version in range(1, 2_501):
        site.history.record(update("..", version))
    page.goto(site.url)
    expect(page.locator("#changes .more")).to_contain_text("of 2,500")
    site.history.record(update("..", 1, ("debt",)))
    expect(page.locator("#changes li")).to_have_count(1)
    expect(page.locator("#chart .ytick")).to_have_text(["debt"])


def test_the_address_names_the_dataset(site, page):
    for name in "bc":
        site.history.record(update(name))
    page.goto(site.url)
    expect(page.locator("h1")).to_have_text("b")
    page.click("nav a[data-key=c]")
    expect(page.locator("h1")).to_have_text("c")
    site.history.record(update("a"))
    expect(page.locator("nav a")).to_have_count(3)
    page.go_back()
    expect(page.locator("h1")).to_have_text("b")
    page.reload()
    expect(page.locator("h1")).to_have_text("b")

    page.goto(f"{site.url}#dataset=nobody")
    expect(page.locator("main")).to_have_text("nobodyThere is no dataset of this name.")


def test_the_page_says_when_kafka_or_the_worker_is_gone(site, page):
    site.history.record(update("a", rows=111))
    site.history.record(update("b", rows=222))
    site.obstacles["updates"] = "Kafka is out of reach"
    page.goto(site.url)
    expect(page.locator("#trouble")).to_contain_text("Kafka is out of reach")
    expect(page.locator("main")).to_be_empty()

    site.obstacles = {"alerts": "no such topic"}
    expect(page.locator("#notices")).to_have_text("Alerts cannot be read: no such topic.")
    expect(page.locator("#status")).to_have_text("● Live")
    site.obstacles = {"updates": "Kafka is out of reach"}
    expect(page.locator("#trouble")).to_contain_text("Kafka is out of reach. What is shown is from")
    expect(page.locator("#status")).to_have_text("● Not current")
    expect(fact(page, "Rows").first).to_have_text("111")

    site.stop()
    page.click("nav a[data-key=b]")
    expect(page.locator("main")).to_have_text("bThis dataset cannot be loaded just now.")
    expect(page.locator("#trouble")).to_contain_text("The worker does not answer")
    site.obstacles = {}
    site.start()
    expect(fact(page, "Rows").first).to_have_text("222")
    expect(page.locator("#trouble")).to_have_count(0)


def test_rejections_have_a_time_and_stand_under_their_own_dataset(site, page):
    site.history.record(update("a"))
    for number, name in enumerate(["a"] * 2 + ["b"] * 500 + [None]):
        site.history.rejected.add(name, f"fault of {name}", f"offset {number}", 1e9 + number)
    page.goto(site.url)
    expect(page.locator("#rejections li")).to_have_text(
        [f"fault of a2001-09-09 01:46:4{number} UTC · offset {number}" for number in (1, 0)]
    )
    page.click("nav a:has-text('500 rejected')")
    expect(page.locator("#unknown")).to_contain_text("The events that named it were rejected")
    expect(page.locator("#rejections h2")).to_have_text("500 rejections")
    page.click("header a:has-text('503 rejections')")
    expect(page.locator("#rejections li").first).to_contain_text("No dataset: fault of None")


def test_focus_selection_and_zoom_stay_while_updates_arrive(site, page):
    for version in (1, 9):
        site.history.record(update("b", version, ("age", "debt"), why=f"cause {version}"))
    site.history.record(update("c"))
    page.goto(site.url)
    box = page.locator("#chart .nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 10)
    page.mouse.down()
    page.mouse.move(box["x"] + 400, box["y"] + 10, steps=3)
    page.mouse.up()
    expect(page.locator("#unzoom")).to_be_visible()
    zoom = page.evaluate("byId('chart').layout.xaxis.range")
    assert 100 < zoom[0] < zoom[1] < 900

    # A row that is overtaken, and one that is pushed down.
    selections = [("#reduct [data-key=debt] .name", "debt"), ("#changes li:last-child > .quiet", "cause 1")]
    for version, (selector, text) in enumerate(selections, 10):
        page.focus("nav a[data-key=c]")
        page.locator(selector).evaluate("(node) => getSelection().selectAllChildren(node)")
        site.history.record(update(f"a{version}"))
        site.history.record(update("b", version, ("debt", f"new {version}", "age")))
        expect(page.locator(f"nav a[data-key=a{version}]")).to_be_visible()
        expect(page.locator("#chart")).to_contain_text(f"new {version}")
        assert page.evaluate("[String(getSelection()), document.activeElement.dataset.key]") == [text, "c"]
        assert page.evaluate("byId('chart').layout.xaxis.range") == zoom
    page.click("#unzoom")
    expect(page.locator("#unzoom")).to_have_count(0)
    assert page.evaluate("byId('chart').layout.xaxis.range")[1] > trace(page, "measure")["x"][-1] == 1_100


def test_on_a_phone_the_chart_is_wide_names_are_whole_and_a_swipe_scrolls(site, open_page):
    names = ("months_since_last_delinquency", "debt_to_income_ratio", "age")
    site.history.record(curved(names, firm=names))
    site.history.record(update("other " + "x" * 900))
    page = open_page(360, 640, is_mobile=True, has_touch=True)
    page.goto(site.url)
    expect(page.locator("#chart .annotation")).to_have_text(["log_loss, known only at updates", *names])
    box = page.locator("#chart .nsewdrag").first.bounding_box()
    assert box["width"] > 240
    heights = page.locator("main .name").evaluate_all("(all) => all.map((one) => one.offsetHeight)")
    assert len(heights) > 6 and max(heights[1:]) < 25
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    touch = page.context.new_cdp_session(page)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 6]):
        finger = {"x": 200, "y": box["y"] + 60 - 25 * step}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(page.locator("header")).not_to_be_in_viewport()
