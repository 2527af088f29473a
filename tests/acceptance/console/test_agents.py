"""An agent in the console: wiring its tools, reading its conversation, and rehearsing it with its model."""

from playwright.sync_api import expect

from tests.support import definitions
from tests.support.console import barriers, button, definition, deploy, field, node, pick, start, write
from tests.support.providers import NUMBER, says


def agent(cluster, api, name, *answers, **config):
    api.route("/chat/completions", *answers)
    provider = {"type": "llm", "baseUrl": api.url, "prices": {"m": {"input": 100, "output": 200}}}
    cluster.http.put(f"/api/v1/credentials/{name}", json=provider).raise_for_status()
    tools = {"find": {"inputSchema": NUMBER, "nextModule": "order"}, "refund": {"nextModule": "ask"}}
    modules = {
        "help": definitions.node("agent", credential=name, model="m", prompt="{{text}}", tools=tools, **config),
        "order": definitions.node("transform", output="Order {{number}} is a mug"),
        "ask": definitions.node("approval", title="Refund it?"),
    }
    cluster.deploy({"name": name, "start": "help", "modules": modules})


def test_a_tool_is_added_and_wired_on_the_canvas(page, cluster, api, name):
    agent(cluster, api, name, fallback=["small"])
    page.goto(f"/workflows/{name}")
    expect(page.locator(".wire.tool")).to_have_count(2)
    button(page, "Add a tool to help").click()
    pick(page, "transform")
    expect(page.locator(".wire.tool")).to_have_count(3)
    node(page, "help").click()
    expect(field(page, "Fallback")).to_have_text('["small"]')
    added = page.get_by_role("group", name="tool_3")
    write(added, "Description", "Tells the time.")
    write(added, "Input schema", '{"properties": {"zone": {"type": "string"}}}')
    field(added, "Name").fill("clock")
    page.keyboard.press("Enter")
    expect(node(page, "help").locator(".port.tool")).to_have_text(["find", "refund", "clock"])
    assert barriers(page) == []
    node(page, "transform_1").click()
    write(page, "Output", "{{zo")
    page.keyboard.press("Control+Space")
    expect(page.get_by_role("option", name="zone")).to_be_visible()
    write(page, "Output", "noon")
    node(page, "ask").click()
    page.keyboard.press("Delete")
    node(page, "help").click()
    button(page, "Remove refund").click()
    deploy(page)
    assert definition(cluster, name)["modules"]["help"]["config"]["tools"] == {
        "find": {"inputSchema": NUMBER, "nextModule": "order"},
        "clock": {
            "nextModule": "transform_1",
            "description": "Tells the time.",
            "inputSchema": {"properties": {"zone": {"type": "string"}}},
        },
    }


def test_a_conversation_links_each_call_to_its_steps(page, cluster, api, name):
    turns = says("Looking.", ("find", {"number": 7}), ("find", {})), says("", ("find", {"number": 8}), ("refund", {}))
    agent(cluster, api, name, says("Hello."), *turns, says("<b>Refunded</b>"), session="ana", system="Be brief.")
    cluster.wait_for_run(start(cluster, name, {"text": "Hi"}))
    page.goto(f"/runs/{start(cluster, name, {'text': 'My mug broke'})}")
    button(page, "The conversation of help").click()
    talk = page.get_by_role("region", name="Conversation")
    calls = talk.locator(".tool-call")
    calls.nth(3).locator("summary").click()
    expect(calls.nth(3).get_by_role("button")).to_contain_text(["ask"])
    [asked] = [each for each in cluster.http.get("/api/v1/approvals").json()["approvals"] if each["workflow"] == name]
    cluster.http.post(f"/api/v1/approvals/{asked['id']}", json={"approved": True}).raise_for_status()
    talk.get_by_text("2 earlier messages").click()
    expect(talk.locator(".said")).to_have_text(["Hi", "Hello.", "My mug broke", "Looking.", "<b>Refunded</b>"])
    expect(talk.get_by_text("10 tokens in, 5 out, $0.002")).to_have_count(3)
    expect(page.locator(".wire.tool.taken")).to_have_count(2)
    for index in (1, 2):
        calls.nth(index).locator("summary").click()
    expect(calls.nth(1)).to_contain_text("the arguments miss the tool's schema")
    expect(calls.nth(2).get_by_role("button")).to_have_count(1)
    assert barriers(page) == []
    # The first call of each turn is iteration 0.
    calls.nth(2).get_by_role("button").click()
    expect(field(page, "Output")).to_have_text('"Order 8 is a mug"')
    page.go_back()
    expect(talk).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_text("30 tokens in, 15 out, $0.006")).to_be_visible()


def test_a_new_prompt_is_rehearsed_with_the_model(page, cluster, api, name):
    agent(cluster, api, name, says("", ("find", {"number": 7})), says("A mug."))
    cluster.wait_for_run(start(cluster, name, {"text": "What is order 7?"}))
    api.route("/chat/completions", says("", ("find", {"number": 7})), says("Una taza."))
    page.goto(f"/workflows/{name}")
    node(page, "help").click()
    write(page, "System", "Answer in Spanish.")
    button(page, "Deploy").click()
    page.get_by_label("Call the models for real").check()
    button(page, "Rehearse").click()
    expect(page.get_by_role("group", name="Recorded")).to_contain_text("A mug.")
    expect(page.get_by_role("group", name="With the draft")).to_contain_text("Una taza.")
    expect(page.get_by_text("With the draft: 20 tokens in, 10 out, $0.004.")).to_be_visible()
    assert api.requests[-1].json()["messages"][0]["content"] == "Answer in Spanish."
    page.goto("/")
    expect(page.get_by_role("columnheader", name="Cost")).to_be_visible()
