"""A retry does what its button says, or says what it will not do."""

from playwright.sync_api import expect

from tests.support.console import button, chain, confirm, field, start
from tests.support.mock_api import reply


def test_a_mend_in_a_finished_node_is_pointed_out(page, cluster, api, name):
    url = api.route("/orders", lambda request: reply(status=200 if request.json() == {"zip": "08001"} else 422))

    def deploy(zip_code):
        build = ("build", "transform", {"label": "Build the order", "output": {"zip": zip_code}})
        cluster.deploy(chain(name, build, ("send", "http", {"url": url, "method": "POST", "body": "{{_input}}"})))

    deploy("{{zip}}")
    page.goto(f"/runs/{start(cluster, name, {'zip': 8001}, wait=True)}")
    expect(button(page, "Retry")).to_be_visible()
    deploy("0{{zip}}")
    expect(page.get_by_text("Version 2 changes Build the order, which this run is already past")).to_be_visible()
    button(page, "Start a new run").click()
    confirm(page, "Start")
    expect(page.locator(".workspace-header")).to_contain_text("Succeeded")


def test_a_retry_runs_the_version_on_its_button_once(page, cluster, name):
    def deploy(output):
        cluster.deploy(chain(name, ("a", "transform", {"output": output})))

    deploy("{{typo}}")
    run = start(cluster, name, wait=True)
    deploy("second")
    page.goto(f"/runs/{run}")
    retries = []

    def deploy_first(route):
        if route.request.method == "POST":
            retries.append(route.request)
            deploy("third")
        route.continue_()

    page.route("**/retry", deploy_first)
    button(page, "Retry on version 2").dblclick()
    expect(field(page, "Output")).to_have_text('"second"')
    assert len(retries) == 1
