"""The page, in a real browser."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from reckon.events.observations import Grouping, GroupSeen, Membership, Minimum
from reckon.events.settings import Settings
from reckon.events.sqlite import SqliteStore
from reckon.events.values import Labels
from tests.federation.story import write_story
from tests.quota.objects import PREEMPT, PRIORITIES
from tests.scenario import node, pod
from tests.shadow.rivals import Shadowed
from tests.web.browser import chromium, tab
from tests.web.logs import OURS, THEIRS, Scribe, seen_node, seen_pod
from tests.web.served import Served

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("web")]

MARKUP = "<img src=x onerror=alert(1)><b>'&amp;"


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    with tab(browser) as opened:
        yield opened


def test_from_an_eviction_to_its_cause_and_back(page, served):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(served.url)
    panel, moment = page.locator("#panel"), page.locator("#moment")

    page.locator("#timeline a.eviction").click()
    expect(page.locator("#advice")).to_be_hidden()
    expect(panel).to_contain_text(f"by {THEIRS}/granite")
    expect(moment).to_have_value("2026-01-01 00:10:00")
    assert re.search(rf"#at=\d+&object=podgroup/pear&ns={OURS}$", page.url)

    panel.get_by_role("link", name=f"{THEIRS}/granite").first.click()
    expect(panel.locator("h2")).to_have_text("granite")
    panel.get_by_role("link", name="history").click()
    expect(panel.locator(".story")).to_contain_text("gpu-1")

    for _ in range(3):
        page.go_back()
    expect(panel).to_be_hidden()
    expect(moment).to_have_value("2026-01-01 00:40:00")
    page.go_forward()
    expect(panel.locator("h2")).to_have_text("pear")
    assert all(url.startswith(served.url) for url in asked)


def test_a_link_names_a_moment_and_the_slider_moves_it(page, served):
    page.goto(f"{served.url}#at=2026-01-01T00:05:00Z")
    gauge = page.locator("#queues li", has_text="east").locator(".gauge")
    expect(gauge).to_have_attribute("aria-label", "uses 16, quota 8, borrowed 8")

    box = page.locator("#slider").bounding_box()
    page.locator("#slider").click(position={"x": box["width"] * 0.75, "y": 20})
    expect(gauge).to_have_attribute("aria-label", "uses 8, quota 8")
    expect(page.locator("#pending")).to_contain_text("plum")
    page.locator("#nodes").get_by_role("link", name="dra-0").click()
    expect(page.locator("#panel")).to_contain_text(f"{THEIRS}/marble")


def test_by_keyboard_alone(page, served):
    page.goto(f"{served.url}#at=1")
    expect(page.locator("#nodes")).to_contain_text("no nodes")
    page.keyboard.press(".")
    expect(page.locator("#round")).to_contain_text("round 2 of")
    page.keyboard.press("]")
    expect(page.locator("#moment")).to_have_value("2026-01-01 00:10:00")
    page.keyboard.type("/cherry")
    expect(page.get_by_role("option", name="cherry")).to_contain_text("at round")
    page.keyboard.press("Enter")
    expect(page.locator("#panel")).to_contain_text("Placed on")
    page.keyboard.press("Escape")
    expect(page.locator("#panel")).to_be_hidden()


def test_errors_are_said_and_can_be_left(page, served):
    page.goto(f"{served.url}#at=999999")
    expect(page.locator("#problem")).to_contain_text("There is no round 999999")
    page.locator("#live").click()
    expect(page.locator("#problem")).to_be_hidden()
    page.goto(f"{served.url}#object=pod/nobody")
    expect(page.locator("#panel")).to_contain_text("There is no pod/nobody")


def test_dark_follows_the_system_until_the_reader_chooses(browser, served):
    with tab(browser, color_scheme="dark") as page:
        page.goto(served.url)
        expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")
        page.locator("#theme").click()
        page.reload()
        expect(page.locator("body")).to_have_css("background-color", "rgb(243, 244, 247)")


def test_a_growing_log_with_markup_in_its_names_and_then_5000_nodes(page, tmp_path):
    with SqliteStore(tmp_path / "a.db", writable=True) as store, Served(tmp_path / "a.db") as ui:
        page.goto(ui.url)
        expect(page.locator("#timeline")).to_contain_text("No workload")

        scribe = Scribe(store)
        scribe.round(
            seen_node(MARKUP, labels=Labels({MARKUP: MARKUP})),
            GroupSeen("group", "default", MARKUP, 0, Minimum(1), queue=MARKUP),
            seen_pod(f"{MARKUP}-0", membership=Membership(Grouping.NAMED, MARKUP)),
        )
        for part in ("#timeline", "#pending", "#nodes"):
            page.locator(f"{part} a", has_text=MARKUP).first.click()
            expect(page.locator("#panel .body")).to_contain_text(MARKUP)
        page.locator("#search").fill("<img")
        expect(page.locator("#found")).to_contain_text(MARKUP)
        assert page.locator("img[src=x], [onerror]").count() == 0

        scribe.round(*(seen_node(f"node-{n}") for n in range(5_000)))
        page.locator("#live").click()
        expect(page.locator("#nodes .sum")).to_contain_text("5,001 nodes · 0 of 40,008 devices")
        assert page.locator("*").count() < 1_000
        page.locator("canvas").press("ArrowRight")
        page.keyboard.press("Enter")
        expect(page.locator("#panel h2")).to_have_text("node-0")


def write_shadow(log):
    pods = pod("low", gpus=8, nodeName="a"), pod("urgent", gpus=8, priorityClassName="high")
    settings = Settings(shares=PREEMPT)
    with Shadowed(node("a", 8), PRIORITIES, *pods, settings=settings, path=log).store:
        return log


def test_a_shadows_advice_is_shown_apart_from_what_happened(page, tmp_path):
    with ThreadPoolExecutor() as apart:  # The browser has this thread's event loop.
        log = apart.submit(write_shadow, tmp_path / "shadow.db").result()
    with Served(log) as served:
        page.goto(served.url)
        expect(page.locator("#advice")).to_contain_text("Reckon would evict default/low.")
        page.locator("#advice").get_by_role("link", name="urgent").click()
        expect(page.locator("#panel")).to_contain_text("It would start once others were evicted")
        expect(page.locator("#timeline")).to_contain_text("urgent")
        expect(page.locator("#timeline a.eviction")).to_have_count(0)


def test_a_federation_is_shown_by_cluster(page, tmp_path):
    with ThreadPoolExecutor() as other:  # The browser's event loop has this thread.
        other.submit(write_story, tmp_path / "hub.db").result()
    with Served(tmp_path / "hub.db") as served:
        page.goto(f"{served.url}#at=2026-01-01T00:12:00Z")
        expect(page.locator(".site .state")).to_have_text(
            ["Active", "NotJoined", "Silent", "Active"]
        )
        expect(page.locator("#nodes h3")).to_have_text(["east", "west"])
        page.locator(".span.frozen").first.click()
        expect(page.locator("#panel")).to_contain_text("It is frozen")

        page.locator(".site .name", has_text="west").click()
        expect(page.locator("#nodes .node .name")).to_have_text(["west-0", "west-1"])
        expect(page.locator(".span.frozen")).to_have_count(0)
