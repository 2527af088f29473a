"""An operator retries, cancels, migrates and backfills."""

from playwright.sync_api import expect

from tests.support.console import barriers, button, chain, choose, confirm, sign_in, start
from tests.support.gateway import Gateway
from tests.support.local import wait_for
from tests.support.mock_api import reply

PHONE = {"width": 390, "height": 844}


def count(cluster, **filter):
    return cluster.http.get("/api/v1/run-count", params=filter).json()["count"]


def waiting(cluster, name, runs):
    ids = [start(cluster, name) for _ in range(runs)]
    wait_for(lambda: count(cluster, workflow=name, status="waiting") == runs)
    return ids


def test_a_cause_is_retried_after_a_dry_run(page, cluster, name, api):
    down, gone = api.route("/down", reply(status=503)), api.route("/gone", reply(status=404))
    cluster.deploy(chain(name, ("call", "http", {"url": "{{raw(url)}}", "retries": 0})))
    for url in (down, down, down, gone):
        cluster.wait_for_run(start(cluster, name, {"url": url}))
    api.route("/down", reply())
    page.goto(f"/runs?workflow={name}&status=error")
    button(page.get_by_role("region", name="Failures by cause").get_by_role("row", name="503"), "Retry").click()
    button(page, "Dry run").click()
    expect(page.get_by_text("3 of 3 runs would be retried")).to_be_visible()
    assert len(api.requests) == 4
    confirm(page, "Retry all")
    expect(page.get_by_text("3 of 3 runs retried")).to_be_visible()
    wait_for(lambda: count(cluster, workflow=name, status="success") == 3)
    assert len(api.requests) == 7


def test_an_operation_outlasts_its_page_and_can_be_stopped_and_started_again(page, cluster, name):
    cluster.deploy(chain(name, ("nap", "delay", {"duration": "1h"})))
    waiting(cluster, name, 53)
    page.set_viewport_size(PHONE)
    page.goto(runs := f"/runs?workflow={name}")
    page.get_by_role("checkbox", name="Select all").check()
    button(page, "Select all that match").click()
    button(page, "Cancel all").click()
    expect(page.get_by_role("dialog")).to_contain_text("53 runs")
    page.get_by_label("Runs a second").fill("0.001")
    assert barriers(page, "dialog") == []
    confirm(page, "Cancel all")
    page.goto(runs)
    row = page.get_by_role("region", name="Operations under way").get_by_role("row", name=name)
    expect(row).to_contain_text("1 of 53 runs cancelled")
    row.get_by_role("link").click()
    button(page, "Stop").click()
    expect(page.get_by_text("1 of 53 runs cancelled, 52 not reached")).to_be_visible()
    assert barriers(page) == []
    button(page, "Start again").click()
    page.get_by_label("Runs a second").fill("1000")
    confirm(page, "Cancel all")
    expect(page.get_by_text("52 of 52 runs cancelled")).to_be_visible()
    page.get_by_role("link", name="All operations").click()
    expect(page.get_by_role("row", name=name)).to_contain_text(["Done", "Stopped"])


def test_a_ticked_run_that_no_longer_matches_is_spared(page, cluster, name):
    cluster.deploy(chain(name, ("pay", "wait", {"message": name, "key": "k"}), ("nap", "delay", {"duration": "1h"})))
    waiting(cluster, name, 2)
    page.goto(f"/runs?workflow={name}&waitingAt=pay")
    page.get_by_role("checkbox", name="Select all").check()
    button(page, "Cancel 2").click()
    cluster.http.post("/api/v1/messages", json={"message": name, "key": "k"}).raise_for_status()
    wait_for(lambda: count(cluster, workflow=name, waitingAt="nap") == 1)
    confirm(page, "Cancel 2 runs")
    expect(page.get_by_text("1 of 1 run cancelled")).to_be_visible()
    assert count(cluster, workflow=name, waitingAt="nap") == 1


def test_runs_migrate_or_say_why_they_do_not_fit(page, cluster, name):
    nap = ("nap", "delay", {"duration": "1h"})
    cluster.deploy(chain(name, nap))
    first, second = waiting(cluster, name, 2)
    cluster.deploy(chain(name, nap, ("done", "end", {})))
    page.goto(f"/runs/{first}")
    button(page, "Migrate to version 2").click()
    confirm(page, "Migrate")
    expect(page.locator('.react-flow__node[data-id="done"]')).to_be_visible()

    cluster.deploy(chain(name, ("done", "end", {})))
    button(page, "Migrate to version 3").click()
    button(page, "Migrate").click()
    expect(page.get_by_role("dialog")).to_contain_text(reason := "does not fit version 3: node 'nap' is gone")
    page.goto(f"/runs?workflow={name}&version=1")
    page.get_by_role("checkbox", name="Select all").check()
    button(page, "Migrate 1").click()
    confirm(page, "Migrate 1 run")
    expect(page.get_by_role("status").filter(has_text="1 run refused")).to_contain_text(reason)
    choose(page, "Outcome", "refused")
    expect(page.get_by_role("row", name=second)).to_contain_text(reason)


def test_a_backfill_counts_before_it_starts(page, cluster, name):
    cluster.deploy(chain(name, ("done", "end", {}), schedule="0 0 1 7 *", active_schedule=False))
    for path, counted in [("/triggers", "3 would get a run"), (f"/workflows/{name}/triggers", "none would get a run")]:
        page.goto(path)
        button(page, f"Backfill the schedule of {name}").click()
        page.get_by_label("From", exact=True).fill("2020-01-01T00:00")
        page.get_by_label("To", exact=True).fill("2023-01-01T00:00")
        button(page, "Count runs").click()
        expect(page.get_by_role("dialog")).to_contain_text(counted)
        if path == "/triggers":
            assert count(cluster, workflow=name) == 0
            confirm(page, "Start 3 runs")
            wait_for(lambda: count(cluster, workflow=name, status="success") == 3)


def test_a_viewer_follows_an_operation_without_its_filter(page, cluster, name):
    request = {"action": "cancel", "filter": {"workflow": name, "search": "a-private-sum"}}
    id = cluster.http.post("/api/v1/operations", json=request).json()["id"]
    with Gateway(cluster) as gateway:
        page.goto(f"{gateway.url}/operations/{id}")
        sign_in(page, gateway.api("POST", "/tokens", {"name": name, "role": "viewer"})["token"])
        expect(page.get_by_text("No run matched")).to_be_visible()
        expect(button(page, "Start again")).to_be_disabled()
        assert "a-private-sum" not in page.content()
