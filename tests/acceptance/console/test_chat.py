import threading

from playwright.sync_api import expect

from tests.integration.gateway.test_chat import chat, model
from tests.support.definitions import node
from tests.support.local import wait_for
from tests.support.providers import says


def test_a_chat_keeps_its_conversation_through_a_reload(page, cluster, api):
    asks = model(cluster, api, says("<b>One</b>"), says("Two", hold=(go := threading.Event())))
    page.goto(chat(cluster, {"reply": node("agent", **asks, session="{{session}}")}))
    log, box = page.get_by_role("log"), page.get_by_label("Your message")
    box.fill("First")
    box.press("Enter")
    expect(log).to_contain_text("<b>One</b>")
    box.fill("Second")
    page.get_by_role("button", name="Send").dblclick()
    wait_for(lambda: len(api.requests) == 2)
    page.reload()
    expect(log).to_contain_text("Working")
    go.set()
    expect(log).to_have_text("First<b>One</b>SecondTwo")
    assert [each["content"] for each in api.requests[-1].json()["messages"]] == ["First", "<b>One</b>", "Second"]
    assert len(api.requests) == 2


def test_the_console_links_to_a_chat_which_tells_of_a_proxys_refusal(page, cluster):
    address = chat(cluster, {"reply": node("transform", output="Hello")})
    page.goto(f"{address.replace('/chat/', '/workflows/')}/triggers")
    expect(page.get_by_role("link", name="Open the chat")).to_have_attribute("href", address)
    page.goto(address)
    page.route(f"**{address}", lambda route: route.fulfill(status=413, body="<h1>Too large</h1>"))
    page.get_by_label("Your message").fill("Hi")
    page.keyboard.press("Enter")
    expect(page.get_by_role("log")).to_contain_text("Not answered: the server answered 413.")
    expect(page.get_by_label("Your message")).to_have_value("Hi")
