from playwright.sync_api import expect

from tests.support.console import barriers, button, chain, start


def test_tables_badges_changes_and_the_palette_have_no_barriers(page, cluster, name):
    nodes = ("ask", "approval", {"title": "Go on?"}), ("stop", "fail", {"message": "No stock"})
    cluster.deploy(chain(name, *nodes))
    start(cluster, name)
    cluster.deploy(chain(name, nodes[1], description="Fails at once"))
    start(cluster, name, wait=True)

    def check():
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            expect(button(page, "Dark theme" if scheme == "light" else "Light theme")).to_be_visible()
            assert barriers(page) == [], (page.url, scheme)

    page.emulate_media(reduced_motion="reduce")
    page.goto(f"/runs?workflow={name}&status=error")
    expect(page.get_by_role("columnheader", name="Actions")).to_be_attached()
    expect(page.get_by_role("link", name="Inbox, ")).to_be_visible()
    page.get_by_role("row", name="Failed").filter(has=page.get_by_role("checkbox")).hover()
    check()
    page.goto(f"/workflows/{name}/versions")
    expect(page.locator(".cm-changedText").first).to_be_visible()
    check()
    page.get_by_role("link", name="Editor").click()
    button(page, "Add node").click()
    page.get_by_role("combobox", name="Search nodes").fill("agent")
    expect(agent := page.get_by_role("option", name="Agent", exact=True)).to_be_visible()
    check()
    expect(agent).not_to_contain_text("[")
