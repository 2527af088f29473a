import json

from playwright.sync_api import expect

from tests.support.connectors import TEXT, content, openapi, param, record
from tests.support.console import button, choose, confirm, definition, deploy, field, pick, write
from tests.support.mock_api import reply


def test_upload_a_document_and_build_a_workflow_from_its_operations(page, cluster, api, name):
    create = {
        "operationId": "createGadget",
        "summary": f"Create a gadget at {name}",
        "parameters": [param("shelf", "path"), *(param(f"option{n}") for n in range(10))],
        "requestBody": content(record(["title"], title=TEXT, fields={"type": "object"})),
        "responses": {"201": content(record(gadget=record(serialNumber=TEXT)))},
    }
    schemes = {"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}}}
    document = openapi({"/shelves/{shelf}": {"post": create}}, servers=[{"url": api.url}], components=schemes)
    api.route("/shelves/007", reply({"gadget": {"serialNumber": "S1"}}))

    def choose_file(text):
        file = {"name": f"{name}.openapi.json", "mimeType": "application/json", "buffer": text.encode()}
        page.get_by_label("Document", exact=True).set_input_files(file)
        button(page.get_by_role("dialog"), "Add").click()

    page.goto("/connectors")
    button(page, "Add a connector").click()
    choose_file("{}")
    expect(page.get_by_role("alert")).to_contain_text("expected an OpenAPI 3 or Swagger 2 document")
    choose_file(json.dumps(document))
    expect(page.get_by_role("dialog")).to_contain_text("Added, with 1 operation")
    confirm(page, "Close")

    page.goto("/workflows")
    button(page, "New workflow").click()
    write(page, "Name", name)
    confirm(page, "Create")
    page.get_by_role("combobox", name="Search nodes").fill(f"gadget {name}")
    page.get_by_role("option", name=create["summary"]).click()
    expect(page.get_by_role("alert")).to_have_text('the parameter "shelf" is required')
    write(page, "Shelf", "007")
    choose(page, "Add to Parameters", "option7")
    write(page, "Option7", "on")
    write(page, "Title", "{{title}}")
    button(page, "New X-Key credential").click()
    page.get_by_role("dialog").get_by_label("Value", exact=True).fill("made-up-key")
    confirm(page, "Save")

    button(page, "Add a node after api_1").click()
    pick(page, "transform")
    field(page, "Output").press_sequentially("{{gadget.ser")
    page.get_by_role("option", name="serialNumber").click()
    deploy(page)
    assert definition(cluster, name)["modules"]["api_1"]["config"]["params"] == {"shelf": "007", "option7": "on"}
    assert cluster.http.post(f"/webhooks/{name}", json={"title": "Lamp"}).json() == "S1"
    [request] = api.requests
    assert (request.headers["X-Key"], request.json()) == ("made-up-key", {"title": "Lamp"})

    page.goto("/connectors")
    button(page, f"Delete {name}").click()
    confirm(page, "Delete")
    expect(page.get_by_role("row", name=name)).to_have_count(0)
