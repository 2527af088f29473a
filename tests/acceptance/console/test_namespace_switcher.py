from playwright.sync_api import expect

from tests.support.definitions import chain, node
from tests.support.namespaces import Space


def test_a_namespace_is_made_and_keeps_its_pages_links_and_drafts(page, cluster, name):
    cluster.deploy(chain(node("end"), name=name))
    page.goto("/workflows")
    page.get_by_role("button", name="Namespace: default").click()
    page.get_by_role("textbox", name="New namespace").fill(name)
    page.get_by_role("button", name="Create").click()
    page.wait_for_url(f"**/ns/{name}/workflows")

    team = Space(cluster, name)
    run = team.start(own := team.deploy(chain(node("end"))), wait=True)["workflowId"]
    page.goto(f"/ns/{name}/runs/{run}")
    page.get_by_role("link", name=own).click()
    page.locator("main").get_by_role("link", name="Triggers").click()
    expect(page.locator("main")).to_contain_text(f"/webhooks/{name}/{own}")

    page.get_by_role("link", name="Workflows").first.click()
    page.get_by_role("button", name="New workflow").click()
    page.get_by_role("textbox", name="Name").fill("only-a-draft")
    page.get_by_role("button", name="Create").click()
    page.get_by_role("link", name="Workflows").first.click()
    expect(page.locator("main")).to_contain_text("only-a-draft")
    expect(page.locator("main")).not_to_contain_text(name)

    page.get_by_role("button", name=f"Namespace: {name}").click()
    expect(page.get_by_role("link", name=name)).to_have_attribute("aria-current", "true")
    page.get_by_role("link", name="default", exact=True).click()
    page.wait_for_url(f"{cluster.url}/workflows")
    page.goto(f"/workflows?search={name}")
    expect(page.get_by_role("row", name=name)).to_be_visible()
    page.goto("/workflows")
    expect(page.get_by_role("row").nth(1)).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("only-a-draft")
