"""One run of each kind that lasts, so that one release can start them and another finish them."""

from tests.support.definitions import chain, definition, node
from tests.support.local import wait_for
from tests.support.mock_api import reply

INPUT = {"id": 2**64 + 1, "text": "ñ" * 600}
_WAIT = node("wait", message="go", key="{{_run.workflow}}")
_ECHO = node("transform", output={"input": "{{steps.n0}}", "last": "{{_input}}"})
_ECHOED = {"input": INPUT, "last": "sent"}
_NAPPING = {
    "nap": node("delay", "look", duration="3s"),
    "look": node("variable", "awake", action="get", key="woken"),
    "awake": node("decision", condition="{{value}}", truePath="out", falsePath="nap"),
    "out": node("transform", output="rested"),
}
_LOOPING = {
    "each": node("iterator", "pause", items=list(range(70))),
    "pause": node("decision", condition="{{_item == 66}}", truePath="wait", falsePath="all"),
    "wait": node("wait", "all", **_WAIT["config"]),
    "all": node("merge", "out"),
    "out": node("transform", output="{{mergedResult}}"),
}
_BRANCHING = {
    "split": node("start", ["wait", "quick"]),
    "wait": node("wait", "both", **_WAIT["config"]),
    "quick": node("transform", "both", output="quick"),
    "both": node("merge", "out"),
    "out": node("transform", output="{{[steps.wait, steps.quick]}}"),
}
_OUTPUTS = {
    "napping": "rested",
    "waiting": _ECHOED,
    "looping": [*range(66), "sent", 67, 68, 69],
    "branching": ["sent", "quick"],
    "parent": _ECHOED,
    "holding": "sent",
    "queued": "sent",
    "failed": {"input": INPUT, "last": "mended"},
    "bereaved": {"input": INPUT, "last": "mended"},
}
_FAILING = ("failed", "bereaved")


class LongRuns:
    """Deploys their workflows and starts them, under names that end in `generation`."""

    def __init__(self, stack, receiver, generation):
        self._stack, self._receiver, self._generation = stack, receiver, generation
        receiver.route(f"/{generation}", reply(status=422))
        call = node("http", method="POST", url=f"{receiver.url}/{generation}")
        workflows = {
            "sleeping": chain(node("delay", duration="1d")),
            "napping": definition(_NAPPING),
            "waiting": chain(_WAIT, _ECHO),
            "looping": definition(_LOOPING),
            "branching": definition(_BRANCHING),
            "child": chain(_WAIT, _ECHO),
            "parent": chain(node("subworkflow", workflow=self._name("child"))),
            "holding": chain(node("wait", message="go", key="{{_run.id}}"), concurrency={"limit": 1}),
            "failed": chain(call, _ECHO),
            "bereaved": chain(node("subworkflow", workflow=self._name("failed"))),
        }
        for kind, workflow in workflows.items():
            stack.deploy(workflow | {"name": self._name(kind)})
        for kind in (kind for kind in workflows if kind != "child"):
            stack.run(self._name(kind), workflowId=self._name(kind), input=INPUT)
        self._reached("holding", "waiting")
        stack.run(self._name("holding"), workflowId=self._name("queued"), input=INPUT)
        self._reached("queued", "queued")
        for kind in _FAILING:
            self._reached(kind, "error")
        self._asleep = self._reached("sleeping", "waiting")

    def finish(self):
        api = self._stack.api
        self._receiver.route(f"/{self._generation}", reply("mended"))
        for kind in _FAILING:
            api.post(f"/api/v1/runs/{self._name(kind)}/retry", json={})
        for kind in ("waiting", "looping", "branching", "child", "holding", "queued"):
            api.post("/api/v1/messages", json={"message": "go", "key": self._name(kind), "data": "sent"})
        api.put(f"/api/v1/workflows/{self._name('napping')}/variables/woken", json={"value": True})

        assert {kind: self._reached(kind, "success")["output"] for kind in _OUTPUTS} == _OUTPUTS
        assert self._reached("sleeping", "waiting")["waitingOn"] == self._asleep["waitingOn"]
        api.post(f"/api/v1/runs/{self._name('sleeping')}/cancel", json={})
        self._reached("sleeping", "cancelled")

    def _name(self, kind):
        return f"{kind}-{self._generation}"

    def _reached(self, kind, status):
        def run():
            found = self._stack.api.get(f"/api/v1/runs/{self._name(kind)}").json()
            assert found["status"] in (status, "queued", "running", "waiting"), found
            return found["status"] == status and found

        return wait_for(run)
