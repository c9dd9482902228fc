"""The dashboard, in Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.adtide.web.site import MARKUP
from tests.rig.programs import require

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require("chromium"))


@pytest.fixture
def page(browser, site):
    """The test fails if the page throws, opens a dialog, or asks for anything but the worker's own files."""
    faults, page = [], browser.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message))
    page.on("request", lambda request: request.url.startswith(f"http://{site.address}/") or faults.append(request))
    page.goto(f"http://{site.address}/")
    yield page
    page.close()
    assert faults == []


def search(page, field, text):
    page.get_by_label(field, exact=True).fill(text)
    page.keyboard.press("Enter")


def test_it_shows_the_state_the_charts_and_the_topics_in_light_and_dark_and_on_a_phone(page):
    expect(page.locator("#state")).to_have_text("ok")
    expect(page.locator("#stages")).to_contain_text("15.3K")
    for part in ("#chart-lag polyline", "#chart-rates polyline", "#topics td", "#partitions td", "#reports p"):
        expect(page.locator(part).first).to_be_attached()
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).not_to_have_css("background-color", light)
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_seed_gives_keywords_a_picture_that_leads_on_and_a_download(page, simulator):
    seed, *rivals = simulator.world.rivals()[1]
    search(page, "Seed", seed)
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    assert page.locator("#keywords td").first.inner_text() in Path(download.value.path()).read_text("utf-8-sig")
    page.locator("#keywords .node.series-1 circle").first.click()
    assert page.get_by_label("Seed", exact=True).input_value() in rivals


def test_users_text_stays_text(page, simulator):
    brand = simulator.world.rivals()[0][0]
    search(page, "Query", f"{brand} {MARKUP}")
    expect(page.locator("#ranking tr", has_text=MARKUP)).to_contain_text("query-history")
    search(page, "Seed", "img")
    expect(page.locator("#keywords")).to_contain_text(MARKUP)
    expect(page.locator("#dead-letters")).to_contain_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)


def test_a_refusal_is_shown_and_a_silent_worker_never_looks_healthy(page):
    search(page, "Query", " ")
    expect(page.locator("#ranking")).to_contain_text("blank")
    expect(page.locator("#state")).to_have_text("ok")
    page.context.set_offline(True)
    expect(page.locator("#state")).to_have_text("unknown")
    expect(page.locator("#stages")).to_be_empty()
