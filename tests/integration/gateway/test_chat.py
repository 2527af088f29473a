"""A chat's events, with a scripted model behind a real engine."""

import json
import threading

import pytest

from tests.support.definitions import definition, node, unique
from tests.support.local import wait_for
from tests.support.providers import API_KEY, NUMBER, PATHS, says

SESSION = "a-session-that-is-long"


def model(cluster, api, *answers):
    api.route(PATHS["openai"], *answers)
    fields = {"type": "llm", "apiKey": API_KEY, "baseUrl": f"{api.url}/v1"}
    cluster.http.put(f"/api/v1/credentials/{(name := unique('m'))}", json=fields).raise_for_status()
    return {"credential": name, "model": "m", "prompt": "{{steps.begin.message}}", "retries": 0}


def chat(cluster, nodes, **trigger):
    triggers = {"help": {"type": "chat", "auth": "none", **trigger}}
    nodes = {"begin": node("start", nextModule=next(iter(nodes)))} | nodes
    return "/chat/" + cluster.deploy(definition(nodes) | {"name": unique("chat"), "triggers": triggers})


def events(response):
    assert response.status_code == 200, response.read()
    lines = (line.partition(": ")[2] for line in response.iter_lines() if line and line[0] != ":")
    return ((name, json.loads(next(lines))) for name in lines)


def send(cluster, path, **fields):
    return list(events(cluster.http.post(path, json={"message": "Hi", "session": SESSION} | fields)))


def text_of(heard):
    return "".join(data["text"] for name, data in heard if name == "text")


def test_only_the_answer_is_streamed_and_a_message_is_asked_once(cluster, api):
    asks = model(cluster, api, says("private: rude"), says("Hello there, friend"))
    path = chat(cluster, {"judge": node("llm", **asks, nextModule="reply"), "reply": node("llm", **asks)})
    heard = send(cluster, path, id="1")
    answer = ("answer", {"text": "Hello there, friend"})
    assert (text_of(heard), heard[-1]) == ("Hello there, friend", answer)
    assert send(cluster, path, id="1")[-1] == answer and len(api.requests) == 2
    assert list(events(cluster.http.get(path, params={"session": SESSION, "id": "1"})))[-1] == answer
    assert cluster.http.get(path, params={"session": "someone-elses-session", "id": "1"}).status_code == 404


def test_tools_and_waits_are_shown_without_arguments(cluster, api):
    asks = model(cluster, api, says("", ("refund", {"number": 7777})), says("Refunded"))
    tools = {"refund": {"description": "Refunds.", "inputSchema": NUMBER, "nextModule": "ask"}}
    path = chat(cluster, {"agent": node("agent", **asks, tools=tools), "ask": node("approval", title="Refund?")})
    heard = []
    with cluster.http.stream("POST", path, json={"message": "Hi"}) as response:
        for event in events(response):
            heard.append(event)
            if event == ("waiting", {"for": "approval"}):
                query = {"workflow": path.removeprefix("/chat/")}
                (approval,) = wait_for(
                    lambda q=query: cluster.http.get("/api/v1/approvals", params=q).json()["approvals"]
                )
                cluster.http.post(f"/api/v1/approvals/{approval['id']}", json={"approved": True}).raise_for_status()
    assert [data["name"] for name, data in heard if name in ("call", "result")] == ["refund", "refund"]
    assert heard[-1] == ("answer", {"text": "Refunded"}) and "7777" not in str(heard)


def test_a_message_behind_another_of_its_session_is_queued(cluster, api):
    asks = model(cluster, api, says("One", hold=(go := threading.Event())), says("Two"))
    path = chat(cluster, {"reply": node("agent", **asks, session="{{session}}")})
    body, waits = {"message": "Hi", "session": SESSION}, set()
    with cluster.http.stream("POST", path, json=body):
        wait_for(lambda: api.requests)
    with cluster.http.stream("POST", path, json=body) as response:
        for name, data in events(response):
            if name == "waiting":
                waits.add(data["for"])
                go.set()
    assert waits - {None} == {"queued"} and data == {"text": "Two"}


def test_a_visitor_who_left_finds_the_answer(cluster, api):
    path = chat(cluster, {"reply": node("llm", **model(cluster, api, says("Late", hold=(go := threading.Event()))))})
    with cluster.http.stream("POST", path, json={"message": "Hi"}) as response:
        _, accepted = next(events(response))
    go.set()
    assert list(events(cluster.http.get(path, params=accepted)))[-1] == ("answer", {"text": "Late"})


def test_a_failure_tells_only_its_type(cluster):
    assert send(cluster, chat(cluster, {"no": node("fail", errorType="BROKEN", message="secret")}))[-1] == (
        "failed",
        {"type": "BROKEN"},
    )


@pytest.mark.parametrize("fields", [{"message": " "}, {"session": "short"}, {"message": "x" * 32_001}, {"other": 1}])
def test_a_wrong_message_starts_nothing(cluster, fields):
    assert cluster.http.post(chat(cluster, {"end": node("end")}), json={"message": "Hi"} | fields).status_code == 422


def test_a_chat_needs_a_token_unless_it_says_otherwise(cluster, gateway):
    path, wrong = chat(cluster, {"end": node("end")}, auth="token"), {"Authorization": "Bearer wrong"}
    assert gateway.http.get(path, headers=wrong).status_code == 401
    assert gateway.http.post(path, json={"message": "Hi"}, headers=wrong).status_code == 401
    assert gateway.http.get(path, params={"session": "s", "id": "1"}, headers=wrong).status_code == 401
