"""Fixtures for tests in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.kafka.brokers import require

expect.set_options(timeout=30_000)

# The page polls ten times as often, so that tests wait less.
_HURRY = (
    "{ const wait = setTimeout; setTimeout = (f, ms, ...rest) => wait(f, ms === 2000 ? 200 : ms, ...rest); }"
)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    require(chromium, "Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def open_page(browser):
    """A page on which any error or dialog fails the test. A request that fails is for the test to judge."""
    pages, problems = [], []

    def note(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            problems.append(message.text)

    def open_page(width=1280, height=900, **options):
        pages.append(page := browser.new_page(viewport={"width": width, "height": height}, **options))
        page.add_init_script(_HURRY)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog.message))
        page.on("console", note)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert problems == []


@pytest.fixture
def page(open_page):
    return open_page(timezone_id="Asia/Tokyo")


def fact(page, name):
    return page.locator(f"#facts [data-key='{name}'] dd")


def trace(page, name):
    return page.evaluate("(name) => byId('chart').data.find((trace) => trace.name === name)", name)
