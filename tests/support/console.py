"""What people do in the console, as steps for browser tests."""

from pathlib import Path

from playwright.sync_api import expect

AXE = Path(__file__).parents[2] / "console" / "node_modules" / "axe-core" / "axe.min.js"


def chain(name, *nodes, **options):
    """A workflow of `(id, type, config)` nodes, each leading to the next."""
    following = [node_id for node_id, _, _ in nodes[1:]]
    modules = {node_id: {"type": kind, "config": dict(config)} for node_id, kind, config in nodes}
    for module, target in zip(modules.values(), following, strict=False):
        module["config"]["nextModule"] = target
    return {"name": name, "start": nodes[0][0], "modules": modules, **options}


def greeter(name, text="hello"):
    return chain(name, ("a", "start", {}), ("b", "transform", {"output": text}))


def definition(cluster, name):
    return cluster.http.get(f"/api/v1/workflows/{name}").json()["definition"]


def start(cluster, workflow, data=None, **request):
    answer = cluster.http.post(f"/api/v1/workflows/{workflow}/runs", json={"input": data or {}, **request})
    assert answer.is_success, answer.text
    return answer.json()["workflowId"]


def node(page, node_id):
    return page.locator(f'.react-flow__node[data-id="{node_id}"]')


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def field(scope, name):
    return scope.get_by_role("textbox", name=name, exact=True)


def write(scope, name, text):
    """Replace a field's text by keyboard. Playwright's `fill` selects behind a code editor's back."""
    box = field(scope, name)
    box.press("ControlOrMeta+a")
    box.page.keyboard.insert_text(text)


def choose(scope, name, value):
    scope.get_by_role("combobox", name=name, exact=True).select_option(value)


def pick(page, search):
    """Take the first match in the open palette."""
    page.get_by_role("combobox", name="Search nodes").fill(search)
    page.keyboard.press("Enter")


def confirm(page, label):
    button(page.get_by_role("dialog"), label).click()
    expect(page.get_by_role("dialog")).to_have_count(0)


def deploy(page):
    button(page, "Deploy").click()
    confirm(page, "Deploy")


def sign_in(page, token):
    page.get_by_label("API token").fill(token)
    button(page, "Sign in").click()


def barriers(page, within="html"):
    """What axe-core finds against accessibility, and whether the page scrolls sideways."""
    page.evaluate(AXE.read_text())
    violations = page.evaluate("(within) => axe.run(within)", within)["violations"]
    found = [(each["id"], place["html"]) for each in violations for place in each["nodes"]]
    return found + ["too wide"] * page.evaluate("document.documentElement.scrollWidth > innerWidth")
