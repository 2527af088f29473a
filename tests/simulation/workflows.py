"""The workflows under simulation. None has a cycle, so no node may finish twice in one scope, but for its `ROUNDS`."""

from copy import deepcopy

from cauce.file_store.ids import new_id
from cauce.workflow.values import dumps

CONCURRENCY_LIMITS = {"limited": 2, "skipping": 1, "charging": 3, "doomed": 2, "throttled": 2}
TASK_TYPE = "chore"
MESSAGE = "news"
MESSAGE_TTL_MS = 3_600_000
EXPECTED_FAILURES = {"HTTP_ERROR", "TIMEOUT", "OUTCOME_UNKNOWN", "CANCELLED", "SKIPPED"}
ROUNDS = {"pages": 4, "crew": 4, "ask": 2, "notice": 2, "agent": 5, "lines": 4}
"""The steps that each node takes which goes on."""
SESSION_LENGTH = 2
CREDENTIAL = "key"
USERS_CREDENTIAL = "account"
CREDENTIAL_LIMITS = {
    "concurrency": 2,
    "rateLimit": {"limit": 3, "per": "200ms"},
    "breaker": {"failures": 2, "probe": "100ms"},
}
_OF_LEVEL_2 = ("talking", "rounds", "gated", "polled", "alerted", "asking", "throttled", "batched", "debounced")
_OF_LEVEL_2 += ("consenting", "streaming")
GATHERING = ("batched", "debounced")
_FEED = {"url": "https://example.com/feed/fragile"}
DOOMED = "doomed"
"""The engine raises whenever it tries to fail a run of this one, which must then be set aside."""
FAMILY = {"family", "middle", "charging"}


def _node(kind, then=None, **config):
    return {"type": kind, "config": config | {"nextModule": then}}


def _http(behaviour, then, **config):
    """`steady` succeeds, `flaky` may need a second attempt, and `fragile` may fail its run."""
    body = {"n": "{{steps.start.n}}"}
    return _node("http", then, url=f"https://example.com/{behaviour}", method="POST", body=body, **config)


def _count(then):
    return _node("variable", then, action="increment", key="count")


def _child(workflow, then, **config):
    return _node("subworkflow", then, workflow=workflow, input="{{steps.start}}", **config)


def _wait(then, **config):
    return _node("wait", then, message=MESSAGE, key="{{steps.start.key}}", **config)


def _publish(then):
    return _node("publish", then, message=MESSAGE, key="{{steps.start.key}}", data={"id": "{{_run.id}}"}, ttl="1h")


def _workflow(first, options=None, /, items="{{steps.start.items}}", **nodes):
    """Every one of them ends by putting its input together again."""
    output = {name: "{{steps.start." + name + "}}" for name in ("n", "key", "pad")} | {"items": items}
    modules = {"start": _node("start", first), **nodes, "out": _node("transform", output=output)}
    return {"start": "start", "modules": modules} | (options or {})


_ECHO = {"start": _node("start")}
WORKFLOWS = {
    "effects": _workflow(
        "flaky",
        flaky=_http("flaky", "nap", retryDelay="50ms"),
        nap=_node("delay", "answer", duration="100ms"),
        answer=_node("respond", "once", body="{{steps.start}}"),
        once=_http("steady", "count", atMostOnce=True),
        count=_count("out"),
    ),
    "loop": _workflow(
        "each",
        items="{{mergedResult}}",
        each=_node("iterator", "call", items="{{items}}", concurrency=2),
        call=_http("fragile", "count"),
        count=_count("item"),
        item=_node("transform", "join", output="{{_item}}"),
        join=_node("merge", "out"),
    ),
    "nested": _workflow(
        "rows",
        rows=_node("iterator", "cells", items="{{items}}", concurrency=3, timeout="1500ms"),
        cells=_node("iterator", "nap", items=[1, 2], concurrency=2, timeout="400ms"),
        nap=_node("delay", "call", duration="20ms"),
        call=_http("fragile", "row", atMostOnce=True),
        row=_node("merge", "table"),
        table=_node("merge", "out"),
    ),
    "fork": _workflow(
        ["count", "call", "once", "send", "wait", "child"],
        {"parallel": True, "errorWorkflow": "plain", "variables": {"count": 0}},
        count=_count("join"),
        call=_http("fragile", "join"),
        once=_http("steady", "join", atMostOnce=True),
        send=_publish("join"),
        wait=_wait("join", timeout="200ms", timeoutPath="join"),
        child=_child("limited", "join"),
        join=_node("merge", "out"),
    ),
    "parent": _workflow(
        "detach",
        {"timeout": "2s"},
        detach=_child("skipping", "child", wait=False),
        child=_child("limited", "out", timeout="500ms", retries=1, retryDelay="20ms"),
    ),
    "family": _workflow(
        ["child", "call"],
        {"parallel": True},
        child=_child("middle", "join", timeout="1s"),
        call=_http("fragile", "join"),
        join=_node("merge", "out"),
    ),
    "middle": _workflow(
        "each",
        each=_node("iterator", "child", items=[1, 2], concurrency=2),
        child=_child("charging", "join", retries=1, retryDelay="20ms"),
        join=_node("merge", "out"),
    ),
    "charging": _workflow(
        "charge",
        {"concurrency": {"limit": CONCURRENCY_LIMITS["charging"]}},
        charge=_http("steady", "ship", atMostOnce=True),
        ship=_http("fragile", "label"),
        label=_http("fragile", "out"),
    ),
    "rounds": _workflow(
        ["pages", "crew", "call"],
        {"parallel": True},
        pages=_node("pages", "join"),
        crew=_node("crew", "join", tools={"look": "look", "count": "count"}),
        look=_http("fragile", None),
        count=_count(None),
        call=_http("fragile", "join"),
        join=_node("merge", "out"),
    ),
    "gated": _workflow(
        ["each", "once"],
        {"parallel": True},
        each=_node("iterator", "call", items=[1, 2, 3], concurrency=3),
        call=_http("fragile/impatient", "join", credential=CREDENTIAL),
        join=_node("merge", "end"),
        once=_http("steady", "end", credential=CREDENTIAL, atMostOnce=True),
        end=_node("merge", "out"),
    ),
    "streaming": _workflow(
        "lines",
        items="{{JSON.stringify(mergedResult) == '[0,1]' ? steps.start.items : null}}",
        lines=_node("iterator", "call", items="{{ {dataset: '" + new_id(0) + "', count: 2} }}"),
        call=_http("fragile", "item"),
        item=_node("transform", "join", output="{{_item}}"),
        join=_node("merge", "out"),
    ),
    "consenting": _workflow(
        "first",
        first=_http("personal", "nap", credential=USERS_CREDENTIAL, retryDelay="50ms"),
        nap=_node("delay", "second", duration="1s"),
        second=_http("personal", "out", credential=USERS_CREDENTIAL, retryDelay="50ms"),
    ),
    "talking": _workflow(
        ["agent", "call"],
        {"parallel": True},
        agent=_node(
            "agent",
            "join",
            credential=CREDENTIAL,
            model="m",
            prompt="{{_run.id}} {{pad}}",
            session="{{key}}",
            sessionLength=SESSION_LENGTH,
            sessionTtl="1h",
            tools={"look": {"nextModule": "look"}, "count": {"nextModule": "count"}},
        ),
        look=_http("fragile", None),
        count=_count(None),
        call=_http("fragile", "join"),
        join=_node("merge", "out"),
    ),
    "asking": _workflow(
        ["ask", "call"],
        {"parallel": True},
        ask=_node(
            "approval",
            title="?",
            timeout="1500ms",
            remindEvery="1s",
            notifyPath="notice",
            approvedPath="choice",
            rejectedPath="choice",
            timeoutPath="choice",
        ),
        notice=_node("start", "join"),
        choice=_node("wait", "join", message="approval", key="k", timeout="300ms", timeoutPath="join"),
        call=_http("fragile", "join"),
        join=_node("merge", "out"),
    ),
    "bulky": _workflow(
        "each",
        items="{{mergedResult}}",
        each=_node("iterator", "call", items="{{items}}", concurrency=2),
        call=_http("bulky/fragile", "item"),
        item=_node("transform", "join", output="{{steps.call.body ? _item : null}}"),
        join=_node("merge", "out"),
    ),
    DOOMED: _workflow(
        ["call", "wait", "child", "each", "nap"],
        {"parallel": True, "errorWorkflow": "plain", "concurrency": {"limit": CONCURRENCY_LIMITS[DOOMED]}},
        call=_http("steady", None),
        wait=_node("wait", message="never", timeout="1h"),
        child=_child("charging", None),
        each=_node("iterator", "task", items=[1, 2], concurrency=2),
        task=_node("task", taskType="unwanted", timeout="1h"),
        nap=_node("delay", "fail", duration="30ms"),
        fail=_node("fail"),
    ),
    "limited": _workflow(
        "call",
        {"concurrency": {"limit": CONCURRENCY_LIMITS["limited"]}, "variables": {"count": 0}, "timeout": "3s"},
        call=_http("fragile", "count"),
        count=_count("read"),
        read=_node("transform", "out", output="{{var.count}}"),
    ),
    "skipping": _workflow(
        "nap",
        {"concurrency": {"limit": CONCURRENCY_LIMITS["skipping"], "onLimit": "skip"}},
        nap=_node("delay", "out", duration="80ms"),
    ),
    "throttled": _workflow(
        "call",
        {
            "tags": {"key": "{{key}}"},
            "concurrency": {"limit": CONCURRENCY_LIMITS["throttled"]},
            "throttle": {"limit": 2, "per": "150ms", "key": "{{key}}"},
            "priority": "{{n % 3 + 1}}",
        },
        call=_http("fragile", "out"),
    ),
    "batched": {"start": "start", "batch": {"size": 3, "wait": "300ms", "key": "{{key}}"}, "modules": _ECHO},
    "debounced": {"start": "start", "debounce": {"wait": "200ms", "maxWait": "500ms"}, "modules": _ECHO},
    "messages": _workflow(
        "first",
        first=_wait("send", timeout="60ms", timeoutPath="send"),
        send=_publish("second"),
        second=_wait("out", timeout="100ms", retries=1, retryDelay="10ms"),
    ),
    "tasks": _workflow(
        "task",
        task=_node("task", "once", taskType=TASK_TYPE, timeout="1s", retries=1, retryDelay="20ms"),
        once=_node("task", "out", taskType=TASK_TYPE, atMostOnce=True),
    ),
    "plain": {"start": "start", "modules": {"start": _node("start", "count"), "count": _count(None)}},
    "polled": {
        "start": "start",
        "triggers": {"feed": {"type": "poll", "every": "1s", "backlog": "all", "key": "{{id}}", "request": _FEED}},
        "modules": {"start": _node("start")},
    },
    "alerted": {
        "start": "start",
        "triggers": {"rule": {"type": "alert", "when": "failures", "every": "1s", "endsAfter": 0}},
        "modules": {"start": _node("start")},
    },
    "scheduled": {"start": "start", "schedule": "* * * * * *", "modules": {"start": _node("start")}},
}


def startable(level):
    return [name for name in WORKFLOWS if name not in ("plain", "charging") and (level > 1 or name not in _OF_LEVEL_2)]


_NEEDS = {
    "fork": ["limited", "plain"],
    "parent": ["limited", "skipping"],
    "family": ["middle", "charging"],
    "middle": ["charging"],
    DOOMED: ["charging"],
}


def with_dependencies(names):
    return sorted({each for name in names for each in (name, *_NEEDS.get(name, ()))})


MENDED = 3
"""The revision that has tags, and after each delay a further node, which reads a variable."""


def definition(name, revision):
    document = {"name": name, "description": f"revision {revision}", **deepcopy(WORKFLOWS[name])}
    if revision == MENDED:
        document["tags"] = {"n": "{{n}}"}
        for id, node in list(document["modules"].items()):
            if node["type"] == "delay":
                onward = {"nextModule": node["config"].get("nextModule"), "_stopflowprocess": "{{var.count < 0}}"}
                document["modules"][f"after-{id}"] = {"type": "start", "config": onward}
                node["config"]["nextModule"] = f"after-{id}"
                document.setdefault("variables", {"count": 0})
    return dumps(document)


def draw_input(random, n):
    """Some payloads are large enough to become blobs."""
    sizes = [1, 1, 1, 600]
    items = [f"{index}" * random.choice(sizes) for index in range(random.randint(0, 3))]
    return dumps({"n": n, "key": random.choice("ab"), "pad": "x" * random.choice(sizes), "items": items})
