"""Figures lead to their runs, Back leads back, and every page fits its screen."""

import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.cluster import DevCluster
from tests.support.console import button, chain, choose, field, start
from tests.support.local import wait_for

ORDERS = "create-orders-in-the-warehouse-system-of-the-european-shop"
LONG_ID = "shopify/orders/create/eu-west/50%25 ?#/order-000000000001042"
MESSAGE = "The postal code of the shipping address is not valid for its country, so the order was not created"

# Text that is cut short, and anything that sticks out sideways. A graph is panned, and an editor scrolls.
MISFITS = """() => [...document.querySelectorAll("#root *")].filter((each) => {
    if (each.closest(".react-flow, .code, .timeline-rows, svg") || !each.checkVisibility()) return false;
    const cut = each.matches(".card, .page, td") && each.scrollWidth > each.clientWidth + 1;
    const clamped = each.matches(".clamp") && each.scrollHeight > each.clientHeight + 1;
    return cut || clamped || each.getBoundingClientRect().right > innerWidth + 1;
}).map((each) => each.outerHTML.slice(0, 120))"""


@pytest.fixture(scope="module")
def cluster():
    """The overview counts every run, so these tests have their own: 60 that failed, and 5 that were retried."""
    with DevCluster("--partitions=2") as running:
        schedule = {"schedule": "0 9 29 2 *", "timezone": "America/Argentina/Buenos_Aires", "variables": {"n": 1}}
        running.deploy(chain(ORDERS, ("stop", "fail", {"message": MESSAGE})))
        running.deploy(chain(ORDERS, ("stop", "fail", {"message": MESSAGE}), description=MESSAGE, **schedule))
        running.http.put(f"/api/v1/credentials/{ORDERS}", json={"type": "secret", "value": "s"})
        running.deploy(chain("mended", ("stop", "fail", {"message": "no"})))
        retried = [start(running, "mended", wait=True) for _ in range(5)]
        running.deploy(chain("mended", ("stop", "end", {})))
        for run in retried:
            running.http.post(f"/api/v1/runs/{run}/retry", json={"version": "latest"})
            running.wait_for_run(run, {"success"})
        for run_id in [None] * 59 + [LONG_ID]:
            start(running, ORDERS, workflowId=run_id, wait=True)
        wait_for(lambda: running.http.get("/api/v1/overview").json()["total"]["runs"] == 65)
        yield running


@pytest.fixture
def rows(page):
    return page.locator("section:not([aria-label='Failures by cause']) tbody tr")


def test_the_overview_counts_a_run_once_and_leads_to_what_it_counted(page, rows):
    page.goto("/")
    page.get_by_role("tab", name="Day").click()
    expect(page.get_by_role("link", name=re.compile("^Runs 65 "))).to_be_visible()
    page.get_by_role("link", name="Failed 60 92% of runs").click()
    expect(page.get_by_role("combobox", name="Period")).to_have_value("ended day")
    expect(rows).to_have_count(50)
    button(page, "Older").click()
    expect(rows).to_have_count(10)

    page.go_back()
    page.go_back()
    expect(page.get_by_role("tab", name="Day")).to_have_attribute("aria-selected", "true")
    page.get_by_role("link", name="mended").click()
    expect(page.get_by_role("row", name="Succeeded")).to_have_count(5)

    page.go_back()
    bar = page.get_by_role("figure", name="Runs over time").get_by_role("link").last
    failed = int(re.search(r"Failed (\d+)", bar.get_attribute("aria-label"))[1])
    bar.click()
    expect(page.get_by_role("button", name="Ended")).to_be_visible()
    choose(page, "Status", "error")
    if failed > 50:
        button(page, "Older").click()
    expect(rows).to_have_count(failed - 50 if failed > 50 else failed)


def test_back_returns_to_the_same_filter_page_and_place(page, rows):
    page.set_viewport_size({"width": 1200, "height": 500})
    page.goto("/runs")
    choose(page, "Workflow", ORDERS)
    button(page, "Older").click()
    expect(rows).to_have_count(10)
    listed = page.url
    rows.last.get_by_role("link").click()
    expect(button(page, "Retry")).to_be_visible()
    page.go_back()
    expect(rows).to_have_count(10)
    expect(rows.last).to_be_in_viewport()

    page.go_forward()
    page.locator(".workspace-header").get_by_role("link", name="Runs").click()
    expect(page).to_have_url(listed)
    button(page, "Newer").click()
    expect(rows).to_have_count(50)

    page.get_by_role("link", name="Workflows").click()
    field(page, "Search workflows").press_sequentially("mend")
    page.get_by_role("link", name="mended").click()
    page.go_back()
    expect(field(page, "Search workflows")).to_have_value("mend")
    expect(rows).to_have_count(1)


@pytest.mark.parametrize("width", [390, 900])
def test_every_page_fits_with_its_errors_and_ids_whole(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    for path, awaited in {
        "/": LONG_ID,
        "/runs": LONG_ID,
        f"/runs/{quote(LONG_ID, safe='')}": "1 step",
        "/workflows": MESSAGE,
        f"/workflows/{ORDERS}/versions": "Buenos_Aires",
        f"/workflows/{ORDERS}/triggers": "Missed runs",
        f"/workflows/{ORDERS}/variables": "Value",
        "/schedules": "Buenos_Aires",
        "/credentials": "No workflow",
        "/cluster": "Owned",
    }.items():
        page.goto(path)
        expect(page.locator("main")).to_contain_text(awaited)
        assert page.evaluate(MISFITS) == [], path


def test_a_tick_goes_with_its_row(page, rows):
    page.goto(f"/runs?workflow={ORDERS}")
    every = page.get_by_role("checkbox", name="Select all")
    every.check()
    expect(button(page, "Retry 50")).to_be_visible()
    button(page, "Older").click()
    expect(rows).to_have_count(10)
    expect(every).not_to_be_checked()
    rows.first.get_by_role("checkbox").check()
    expect(button(page, "Retry 1")).to_be_visible()
    page.go_back()
    expect(rows).to_have_count(50)
    expect(every).not_to_be_checked()
    every.check()
    choose(page, "Workflow", "mended")
    expect(rows).to_have_count(5)
    expect(every).not_to_be_checked()


def test_an_address_that_leads_nowhere_says_so(page):
    for path, heading in {
        "/nowhere": "There is no such page",
        "/workflows/mended/nowhere": "There is no such page",
        "/workflows/nowhere": "No workflow is named nowhere",
        "/runs/nowhere": "No run has this id",
    }.items():
        page.goto(path)
        expect(page.get_by_role("heading", level=1)).to_have_text(heading)


@pytest.mark.parametrize(
    ("path", "route", "part"),
    [
        ("/", "triggers", "Open incidents"),
        ("/runs?status=error", "failures", "Failures by cause"),
        ("/runs", "operations", "Operations under way"),
        ("/access", "people", "The people who are signed in"),
        (f"/runs/{quote(LONG_ID, safe='')}", "nodes", "The progress of the nodes"),
        (f"/runs/{quote(LONG_ID, safe='')}", "modules", "This"),
    ],
)
def test_a_part_whose_first_load_fails_says_so_until_it_loads(page, path, route, part):
    request = re.compile(rf"/api/v1/(.*/)?{route}(\?|$)")
    # The console does not repeat a 400 by itself.
    page.route(request, lambda refused: refused.fulfill(status=400))
    page.goto(path)
    failure = page.get_by_text(f"{part} could not be loaded")
    expect(failure).to_be_visible()
    # Held, or a poll could take the button away before it is pressed.
    held, pressed = [], False
    page.route(request, lambda again: again.continue_() if pressed else held.append(again))
    button(page, "Try again").first.click()
    pressed = True
    for again in held:
        again.continue_()
    expect(failure).to_have_count(0)
