"""Forms, approval links and the inbox, as people meet them."""

import io
import random
import re
from decimal import Decimal
from pathlib import Path

import psycopg
import pytest
from playwright.sync_api import expect
from xlsxwriter import Workbook

from cauce.workflow.definition.load import load_file
from cauce.workflow.limits import Limits
from tests.support.console import barriers, button, chain, choose, field, node, sign_in, start, write
from tests.support.gateway import Gateway
from tests.support.local import wait_for

EXAMPLES = Path(__file__).parents[3] / "examples" / "workflows"
PHONE = {"width": 390, "height": 800}
FIELDS = {
    "required": ["limit", "checked"],
    "properties": {
        "limit": {"type": "integer", "maximum": 9},
        "checked": {"type": "boolean", "const": True},
        "size": {"oneOf": [{"const": "s", "title": "Small"}, {"const": "l", "title": "Large"}]},
        "extras": {"type": "array", "items": {"enum": ["wrap", "card"]}},
        "address": {"properties": {"city": {"type": "string", "format": "textarea"}}},
        "proof": {"type": "object", "format": "file"},
    },
}
DETAILS = {
    "note": "<b>bold</b>",
    "lines": [{"sku": "A-1", "text": "A long description of the thing", "count": 2**70}] * 2,
    "receipt": {"filename": "receipt.html", "contentType": "text/html", "base64": "aGk="},
    "scan": "{{scan}}",
}


def asking(name):
    config = {"title": "Refund {{amount}}?", "details": DETAILS, "fields": FIELDS, "notifyPath": "link"}
    workflow = chain(name, ("ask", "approval", config))
    workflow["modules"]["link"] = {"type": "transform", "config": {"output": "{{url}}"}}
    return workflow


def ask(cluster, name, amount=30):
    scan = cluster.http.post("/api/v1/files?filename=scan.txt", content=b"scanned").json()
    return start(cluster, cluster.deploy(asking(name)), {"amount": amount, "scan": scan})


def approval_of(cluster, run):
    return wait_for(lambda: cluster.http.get(f"/api/v1/approvals?workflowId={run}").json()["approvals"])[0]["id"]


def link_of(cluster, run):
    return wait_for(lambda: re.search(r"/approvals/[\w-]+", cluster.http.get(f"/api/v1/runs/{run}").text))[0]


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.suggested_filename, download.value.path().read_bytes()


@pytest.fixture
def plain(browser, cluster):
    """A phone without JavaScript."""
    with browser.new_context(base_url=cluster.url, viewport=PHONE, java_script_enabled=False) as context:
        yield context.new_page()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_pages_are_accessible_on_a_phone(page, cluster, name, scheme):
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme=scheme)
    triggers = {"f": {"type": "form", "auth": "none"}}
    cluster.deploy(chain(f"{name}-form", ("a", "start", {}), inputSchema=FIELDS, triggers=triggers))
    run = ask(cluster, name)
    for address, label, within in [
        (f"/forms/{name}-form", "Send", "html"),
        (link_of(cluster, run), "Approve", "html"),
        (f"/inbox?id={approval_of(cluster, run)}", "Approve", "main"),
    ]:
        page.goto(address)
        page.get_by_label("Limit").fill("5")
        button(page, label).click()
        expect(page.get_by_text("Tick this to go on.", exact=True)).to_be_visible()
        assert barriers(page, within) == [], address


def test_a_link_is_answered_by_keyboard_without_javascript(plain, cluster, name):
    run = ask(cluster, name)
    plain.goto(link_of(cluster, run))
    assert downloaded(plain, plain.get_by_role("link", name="scan.txt")) == ("scan.txt", b"scanned")
    plain.get_by_label("Your name").fill("Ana")
    plain.keyboard.press("Enter")
    for key in ("Tab", "Tab", "Enter"):
        plain.keyboard.press(key)
    expect(plain.get_by_role("heading", name="Rejected")).to_be_visible()
    output = cluster.wait_for_run(run)["output"]
    assert (output["approved"], output["by"], output["fields"]) == (False, "Ana (by link)", {})


def test_the_inbox_counts_shows_and_answers(page, cluster, name):
    run, _ = ask(cluster, name), ask(cluster, name, 9000)
    page.goto("/")
    page.get_by_role("link", name=re.compile(r"Inbox, \d+\+? open")).click()
    page.get_by_role("combobox", name="Workflow").select_option(label=f"{name} (2)")
    expect(page.locator(".inbox-item")).to_have_count(2)
    page.get_by_role("link", name="Refund 30?").click()
    expect(page.get_by_role("region", name="Details")).to_contain_text(re.compile(f"<b>bold</b>.*{2**70}"))
    assert downloaded(page, button(page, "receipt.html")) == ("receipt.html", b"hi")
    assert downloaded(page, button(page, "scan.txt")) == ("scan.txt", b"scanned")

    field(page, "Limit").fill("12")
    page.get_by_label("Checked").check()
    page.get_by_role("link", name="Refund 9000?").click()
    expect(field(page, "Limit")).to_have_value("")
    page.go_back()
    choose(page, "Size", "Large")
    page.get_by_label("card").check()
    field(page, "City").fill("Vigo")
    page.get_by_label("Proof").set_input_files({"name": "p.txt", "mimeType": "text/plain", "buffer": b"proven"})
    button(page, "Approve").click()
    expect(page.get_by_text("Enter 9 or less.")).to_be_visible()
    expect(field(page, "Limit")).to_be_focused()
    field(page, "Limit").fill("9")
    button(page, "Approve").dblclick()
    expect(page.get_by_role("status").filter(has_text="Approved by dev")).to_be_visible()
    expect(page.locator(".inbox-item")).to_have_count(1)
    fields = cluster.wait_for_run(run)["output"]["fields"]
    assert cluster.http.get(f"/api/v1/files/{fields.pop('proof')['id']}").content == b"proven"
    assert fields == {"limit": 9, "checked": True, "size": "l", "extras": ["card"], "address": {"city": "Vigo"}}


def test_an_answer_from_the_run_page_that_comes_too_late_is_told_so(page, cluster, name):
    run = ask(cluster, name)
    address = f"/api/v1/approvals/{approval_of(cluster, run)}"
    page.goto(f"/runs/{run}")
    button(page, "Answer").click()
    expect(button(page, "Reject")).to_be_visible()

    def after_a_cancellation(route):
        cluster.http.post(f"/api/v1/runs/{run}/cancel").raise_for_status()
        route.continue_()

    page.route(f"**{address}/form", after_a_cancellation)
    button(page, "Reject").click()
    expect(page.get_by_role("dialog")).to_contain_text("Your answer was not recorded. Withdrawn on")


def test_a_reader_sees_an_approval_and_cannot_answer(page, cluster, name):
    approval = approval_of(cluster, ask(cluster, name))
    with Gateway(cluster) as gateway:
        page.goto(f"{gateway.url}/inbox?id={approval}")
        sign_in(page, gateway.token("read"))
        expect(page.get_by_role("region", name="Details")).to_contain_text("A-1")
        expect(button(page, "Approve")).to_be_disabled()


def test_the_editor_knows_what_each_output_hands_on_and_links_to_the_form(page, cluster, name):
    workflow = asking(name) | {"triggers": {"f": {"type": "form", "title": "Refunds"}}}
    workflow["modules"]["ask"]["config"]["approvedPath"] = "pay"
    workflow["modules"]["pay"] = {"type": "transform", "config": {"output": "paid"}}
    page.goto(f"/workflows/{cluster.deploy(workflow)}")
    expect(node(page, "ask").locator(".port-label")).to_contain_text(["approved", "rejected", "timeout", "notify"])
    for node_id, typed, offered in [("link", "{{rem", "reminder"), ("pay", "{{fields.li", "limit")]:
        page.goto(f"/workflows/{name}?node={node_id}")
        write(page, "Output", typed[:-1])
        page.keyboard.type(typed[-1])
        expect(page.get_by_role("option", name=offered)).to_be_visible()
    page.goto(f"/workflows/{name}/triggers")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Open the form").click()
    expect(opened.value.get_by_role("heading", name="Refunds")).to_be_visible()


def workbook(*rows):
    """With a second sheet of noise, which makes it large enough for the store."""
    noise = random.Random(1)
    with Workbook(content := io.BytesIO()) as book:
        prices, notes = book.add_worksheet(), book.add_worksheet()
        for number, row in enumerate([("Price list",), (), ("SKU", "Price"), *rows]):
            prices.write_row(number, 0, row)
        notes.write_column(0, 0, [noise.randbytes(15_000).hex() for _ in range(80)])
    return {"name": "prices.xlsx", "mimeType": "application/octet-stream", "buffer": content.getvalue()}


def test_a_spreadsheet_goes_from_a_form_through_an_approval_into_postgres(page, plain, cluster, name, database_url):
    workflow = load_file(EXAMPLES / "price-import.yaml", Limits()) | {"name": name}
    workflow["modules"]["store"]["config"]["credential"] = name
    cluster.http.put(f"/api/v1/credentials/{name}", json={"type": "postgres", "url": database_url}).raise_for_status()
    cluster.deploy(workflow)
    good = workbook(("007", 7.5), ("O'Brien", 24))
    for file, told in [(workbook(("A", "ask us")), "These rows lack a SKU or a price"), (good, "Your 2 prices")]:
        plain.goto(f"/forms/{name}")
        plain.get_by_label("Supplier").fill("Pottery")
        plain.get_by_label("Price list").set_input_files(file)
        button(plain, "Send").click()
        expect(plain.get_by_role("main")).to_contain_text(told)
    run = plain.get_by_text("Reference: ").inner_text().removeprefix("Reference: ")

    with psycopg.connect(database_url, autocommit=True) as database:
        database.execute("CREATE TABLE prices (sku text PRIMARY KEY, price numeric, approved_by text)")
        page.goto(f"/inbox?workflow={name}")
        page.get_by_role("link", name="Import 2 prices from Pottery?").click()
        expect(page.get_by_role("region", name="Details")).to_contain_text("O'Brien")
        assert downloaded(page, button(page, "prices.xlsx")) == ("prices.xlsx", good["buffer"])
        assert database.execute("SELECT * FROM prices").fetchall() == []
        button(page, "Approve").click()
        ended = cluster.wait_for_run(run)
        assert (ended["status"], "id" in ended["input"]["sheet"]) == ("success", True), ended["error"]
        stored = database.execute("SELECT * FROM prices ORDER BY price").fetchall()
    assert stored == [("007", Decimal("7.5"), "dev"), ("O'Brien", 24, "dev")]
