"""The workflows that chaos adds to the mixed load, and the traces that one run of each must leave."""

from benchmarks.cluster.workflows import PERSISTENT, Document, Traces, chain, effect, once_each

APPROVAL, DATASET, GATHERED, POLLED = "approval", "dataset", "gathered", "polled"
LIMITED, THROTTLED = "limited", "throttled"
BATCH_SIZE = 3
CONCURRENCY = 2
_ROWS = range(3)

# Each round of a node is a step, and so is its end. An agent's are its session, a turn, the tools, and a turn.
TRACES = {
    "agent": Traces(
        ("think", "look", "answer"),
        {"agent": once_each("look") | {"agent": 5}},
        # The model counts one token in and one out for each call.
        {"agent": {"usage": {"inputTokens": 2, "outputTokens": 2, "costUsd": None}}},
    ),
    "pages": Traces(("page1", "page2", "page3"), {"pages": once_each("total") | {"list": 4}}, {"total": {"items": 3}}),
    POLLED: Traces(("seen",), {POLLED: once_each("seen")}),
    APPROVAL: Traces(("pay",), {APPROVAL: once_each("pay") | {"ask": 2}}, {"ask": {"approved": True}}),
    DATASET: Traces(
        (*(f"row{row}" for row in _ROWS), "upload"),
        {DATASET: once_each("parse", "join", "write", "upload") | {"each": 2, "row": len(_ROWS)}},
        {"upload": {"lines": 1 + len(_ROWS)}},
    ),
    GATHERED: Traces((), {GATHERED: once_each("rest")}),
    THROTTLED: Traces((), {THROTTLED: once_each("note")}),
    LIMITED: Traces((LIMITED,), {LIMITED: once_each(LIMITED)}),
}


def rows_of(ticket: str) -> bytes:
    return "".join(["ticket,row\n", *(f"{ticket},{row}\n" for row in _ROWS)]).encode()


def credentials(mock_url: str, per_second: int) -> dict[str, Document]:
    limits = {"rateLimit": {"limit": per_second, "per": "1s"}, "concurrency": CONCURRENCY}
    return {
        "model": {"type": "llm", "api": "openai", "baseUrl": f"{mock_url}model"},
        LIMITED: {"type": "bearer", "token": "a-token-for-the-mock", **limits},
    }


def workflows(mock_url: str, namespace: str, per_second: int) -> list[Document]:
    approval = {"type": "approval", "title": "Pay {{ticket}}?", "fields": {"properties": {"who": {"type": "string"}}}}
    return [
        _agent(mock_url),
        _pages(mock_url),
        _polled(mock_url, namespace),
        _dataset(mock_url),
        chain(APPROVAL, {"ask": approval, "pay": effect(mock_url, "pay")}),
        chain(GATHERED, {"rest": {"type": "delay", "duration": "100ms"}}, batch={"size": BATCH_SIZE, "wait": "2s"}),
        _throttled(per_second),
        chain(LIMITED, {LIMITED: effect(mock_url, LIMITED, credential=LIMITED)}),
    ]


def _throttled(per_second: int) -> Document:
    """The time is noted in the first node, since a run may yield before its second."""
    note = {"type": "transform", "config": {"output": {"at": "{{now()}}"}, "keepInput": True, "nextModule": "start"}}
    workflow = chain(THROTTLED, {}, throttle={"limit": per_second, "per": "1s"})
    return workflow | {"start": "note", "modules": {"note": note} | workflow["modules"]}


def _agent(mock_url: str) -> Document:
    serial = {"type": "object", "properties": {"serial": {"type": "integer"}}, "required": ["serial"]}
    agent = {
        "type": "agent",
        "credential": "model",
        "model": "scripted",
        "prompt": "{{ticket}}",
        "session": "{{ticket}}",
        "outputSchema": serial,
        "tools": {"look": {"description": "Looks it up.", "inputSchema": serial, "nextModule": "look"}},
        **PERSISTENT,
    }
    tool = chain("tool", {"look": effect(mock_url, "look", "{{serial}}")})
    workflow = chain("agent", {"agent": agent})
    return workflow | {"modules": tool["modules"] | workflow["modules"]}


def _pages(mock_url: str) -> Document:
    paginate = {
        "items": "{{[_page.body]}}",
        "query": {"effect": "page{{_page.number + 1}}", "previous": "{{_page.body.serial}}"},
        "while": "{{_page.number < 3}}",
    }
    total = {"type": "transform", "output": {"items": "{{_input.length}}"}}
    return chain("pages", {"list": effect(mock_url, "page1", paginate=paginate), "total": total})


def _polled(mock_url: str, namespace: str) -> Document:
    poll = {
        "type": "poll",
        "every": "1s",
        "request": {"url": f"{mock_url}list", "query": {"namespace": namespace, "after": "{{_cursor}}"}},
        "key": "{{ticket}}",
        "cursor": "{{position}}",
        "backlog": "all",
    }
    return chain(POLLED, {"seen": effect(mock_url, "seen")}, triggers={"list": poll})


def _dataset(mock_url: str) -> Document:
    row = effect(mock_url, "row{{row}}")
    row["query"]["ticket"] = "{{ticket}}"
    nodes: dict[str, Document] = {
        "parse": {"type": "csv", "input": "{{file}}", "stream": True},
        "each": {"type": "iterator"},
        "row": row,
        "join": {"type": "merge"},
        "write": {"type": "csv", "action": "write", "input": "{{steps.parse}}", "stream": True},
        "upload": effect(mock_url, "upload", body="{{_input}}", bodyType="file"),
    }
    return chain(DATASET, nodes)
