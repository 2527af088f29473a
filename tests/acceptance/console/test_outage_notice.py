"""What the console says while services are down."""

import pytest
from playwright.sync_api import expect

from tests.support.cluster import DevCluster
from tests.support.console import chain, sign_in, start
from tests.support.gateway import Gateway


@pytest.fixture(scope="module")
def cluster():
    with DevCluster("--partitions=2") as running:
        yield running


@pytest.fixture
def notice(page):
    return page.get_by_role("status", name="Outage")


def go(page, name):
    page.get_by_role("navigation", name="Main").get_by_role("link", name=name).click()


def test_a_list_gives_its_age_while_history_is_down_and_then_catches_up(page, notice, cluster, name):
    start(cluster, cluster.deploy(chain(name, ("a", "start", {}))))
    page.goto(f"/runs?workflow={name}")
    expect(page.locator("tbody tr")).to_have_count(1)
    with cluster.frozen("history"):
        expect(notice).to_contain_text("History is down")
        expect(notice).to_contain_text("What you see is from")
        expect(page.get_by_text("Not live")).to_be_visible()
        start(cluster, name)
        # Reads that wait for history must not use up the browser's connections.
        for status in ("queued", "running", "waiting", "success", "error", "cancelled", ""):
            page.get_by_role("combobox", name="Status").select_option(status)
        go(page, "Workflows")
        expect(page.get_by_role("link", name=name)).to_be_visible()
        page.go_back()
    expect(page.locator("tbody tr")).to_have_count(2)
    expect(notice).to_have_count(0)


def test_no_schedule_counts_down_while_the_scheduler_is_down(page, notice, cluster, name):
    cluster.deploy(chain(name, ("a", "start", {}), schedule="0 9 29 2 *"))
    page.goto("/schedules")
    row = page.get_by_role("row", name=name)
    expect(row).to_contain_text("Feb 29")
    with cluster.frozen("scheduler"):
        expect(notice).to_contain_text("The scheduler is down")
        expect(row).to_contain_text("Not firing")
        expect(row.locator("time")).to_have_count(0)
    expect(row).to_contain_text("Feb 29")


def test_nothing_stays_green_without_a_gateway(page, notice, cluster):
    page.goto("/cluster")
    green = page.locator("main [data-tone=green]")
    expect(green).to_have_count(5 + 2)
    with cluster.frozen("gateway"):
        expect(notice).to_contain_text("The gateway does not answer")
        expect(green).to_have_count(0)
    expect(green).to_have_count(5 + 2)
    expect(notice).to_have_count(0)


def test_signing_in_and_the_cluster_work_without_an_engine(page, notice, cluster, name):
    cluster.deploy(chain(name, ("a", "start", {})))
    with Gateway(cluster) as gateway:
        token = gateway.token("read")
        with cluster.frozen("engine"):
            page.goto(f"{gateway.url}/cluster")
            expect(notice).to_contain_text("The engine is down")
            sign_in(page, token)
            expect(page.get_by_role("listitem", name="Engine")).to_contain_text("Down")
            expect(page.get_by_role("listitem", name="Journal")).to_contain_text("Up")
            expect(page.get_by_text("No owner")).to_have_count(2)
            go(page, "Workflows")
            expect(page.get_by_text("It needs the engine service")).to_be_visible()
        expect(page.get_by_role("link", name=name)).to_be_visible()
        expect(notice).to_have_count(0)
