"""An operator finds runs, and mends them."""

from playwright.sync_api import expect

from tests.support.console import button, chain, confirm, field, start
from tests.support.mock_api import reply

HOSTILE = "<b>&?#"


def test_a_run_is_found_by_a_value_a_tag_or_where_it_waits(page, cluster, name):
    cluster.deploy(chain(name, ("nap", "delay", {"duration": "1h"}), tags={"shop": "{{shop}}"}))
    for number, shop in enumerate([HOSTILE, HOSTILE, "other"]):
        cluster.wait_for_run(start(cluster, name, {"order": f"{name}-{number}", "shop": shop}), {"waiting"})
    page.goto("/runs")
    rows = page.locator("tbody tr")
    field(page, "Search by an input's value, a tag or an id").fill(f"{name}-1")
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("nap sleeps, and wakes in")
    rows.get_by_role("link", name=f"shop: {HOSTILE}").click()
    expect(page.get_by_text("2 runs", exact=True)).to_be_visible()
    button(page, "More filters").click()
    field(page, "Waiting at node").fill("elsewhere")
    page.get_by_label("Started from").fill("2020-01-01T00:00")
    confirm(page, "Apply")
    expect(page.get_by_text("No run matches these filters")).to_be_visible()
    page.reload()
    button(page, "Waiting at node elsewhere").click()
    expect(rows).to_have_count(2)


def test_an_outage_is_one_row(page, cluster, name, api):
    down, gone = api.route("/down", reply(status=503)), api.route("/gone", reply(status=404))
    cluster.deploy(chain(name, ("call", "http", {"url": "{{raw(url)}}", "retries": 0})))
    for url in (down, down, down, gone):
        cluster.wait_for_run(start(cluster, name, {"url": url}))
    page.goto(f"/runs?workflow={name}&status=error")
    causes = page.get_by_role("region", name="Failures by cause").locator("tbody tr")
    expect(causes).to_contain_text(["HTTP_ERROR 503", "HTTP_ERROR 404"])
    causes.first.get_by_role("link").click()
    expect(page.get_by_text("3 runs", exact=True)).to_be_visible()
