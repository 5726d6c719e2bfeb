import asyncio
import shutil
from threading import Thread

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from playwright.sync_api import expect, sync_playwright

from stream_fs.page import History, render_report
from stream_fs.page.routes import page_routes
from tests.page.stories import curved, update, wandering

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no Chromium on PATH")
expect.set_options(timeout=30_000)

MARKUP = (
    "<script>",
    "</script><img src=x onerror=alert(1)>",
    "<b>a</b>&amp;",
    "%{x} $$",
    "__proto__",
    "größe",
)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    problems = []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    yield page
    page.close()
    assert problems == []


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


@pytest.fixture
def served():
    history, app, loop = History(), web.Application(), asyncio.new_event_loop()
    app.add_routes(page_routes(history))
    thread = Thread(target=loop.run_forever)
    thread.start()
    server = Server(app, host="127.0.0.1")
    asyncio.run_coroutine_threadsafe(server.start_server(), loop).result()
    yield history, str(server.make_url("/"))
    asyncio.run_coroutine_threadsafe(server.close(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


def test_markup_in_names_stays_text(page, open_report):
    history = History()
    text = MARKUP[1]
    history.record(update("<script>", 1, MARKUP[:2]))
    history.record(
        update(
            "<script>", 2, MARKUP, MARKUP[:2], why=text, notes=(text,), ignored={text: text}, leaks=(text,)
        )
    )
    history.reject("<script>", text, "<!--")
    open_report(history)
    expect(page.locator("h1")).to_have_text("<script>")
    expect(page.locator("#chart .ytick")).to_have_text([MARKUP[0], MARKUP[1][:27] + "…", *MARKUP[2:]])
    expect(page.locator("#reduct td:first-child")).to_have_text([MARKUP[0], text + "leak?", *MARKUP[2:]])
    expect(page.locator("#rejections td")).to_have_text(["<!--", "<script>", text])
    assert page.locator("main img, main b, main script").count() == 0


def test_a_thousand_datasets_can_be_filtered_and_opened(page, open_report):
    open_report(wandering(datasets=1_000, updates=3))
    expect(page.locator("nav a")).to_have_count(1_000)
    page.fill("#filter", "0777")
    page.click("nav a")
    expect(page.locator("h1")).to_have_text("set-0777")
    expect(page.locator("#chart .point")).not_to_have_count(0)


def test_ten_thousand_updates_show_the_features_that_matter(page, open_report):
    history = wandering(datasets=1, updates=10_000)
    open_report(history)
    expect(page.locator("#caption")).to_contain_text("40 of 60 features")
    assert set(history.detail("set-0000")["latest"].features) <= set(
        page.locator(".ytick").all_text_contents()
    )


def test_the_live_page_follows_the_history(served, page):
    history, url = served
    page.goto(url)
    expect(page.locator("#empty")).to_be_visible()
    history.record(update("a/b?&#<script>", 1, (), why="There are no labels.", measure={}))
    expect(page.locator("#reduct")).to_have_text("Empty. There are no labels.")
    history.record(update("a/b?&#<script>", 2, ("debt",)))
    history.reject(None, "the message is empty", "offset 7")
    expect(page.locator("#chart .ytick")).to_have_text(["debt"])
    expect(page.locator("#rejections td")).to_have_text(["offset 7", "–", "the message is empty"])  # noqa: RUF001


def test_a_report_shows_its_curve_and_which_picks_are_firm(page, open_report):
    history = History()
    history.record(curved(MARKUP, firm=MARKUP[:1], stand_ins={MARKUP[1]: MARKUP[2:4]}))
    history.record(update("without"))
    open_report(history)
    expect(page.locator("#curve .point")).to_have_count(len(MARKUP))
    expect(page.locator("#enough")).to_have_text(
        f"96% of the skill of all 6 with 3 features: {', '.join(MARKUP[:3])}"
    )
    expect(page.locator("#steps tr").nth(2)).to_have_text(f"252.6%+ {MARKUP[0]} + {MARKUP[1]} − summary")
    expect(page.locator("#reduct .tag")).to_have_text(["firm", "one of 3 equals"])
    assert page.locator("main img, main b, main script").count() == 0
    page.click("nav a:last-child")
    expect(page.locator("#sizes")).to_be_hidden()
