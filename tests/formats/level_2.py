"""What came with level 2: how the recorder leaves each under way, and how the test brings it to its end."""

from tests.formats.recorded import GENERATIONS
from tests.support.definitions import chain, definition, node
from tests.support.local import wait_for
from tests.support.mock_api import reply
from tests.support.providers import API_KEY, PATHS, says

NAMESPACE = "team"
_ROWS = b"name\nana\nben\ncai\n"
_SHOP = {
    "openapi": "3.0.3",
    "info": {"title": "Shop", "version": "1"},
    "servers": [{"url": "https://shop.example"}],
    "paths": {"/stock": {"get": {"operationId": "stock", "responses": {"200": {"description": "The stock"}}}}},
}
_AGENT = node(
    "agent",
    credential="model",
    model="scripted",
    prompt="{{generation}}",
    session="{{generation}}",
    tools={"ask": {"description": "Asks a person.", "nextModule": "ask"}},
)
_POLL = {"type": "poll", "every": "1h", "request": {"url": "list", "credential": "held"}, "key": "{{id}}"}
_BY_GENERATION = {"key": "{{generation}}"}
_WORKFLOWS = [
    definition({"agent": _AGENT, "ask": node("approval", title="May I?")}, name="talking"),
    chain(
        node("http", url="pages", credential="pages", paginate={"query": {"after": "{{_page.count}}"}}), name="paging"
    ),
    definition(
        {
            "parse": node("csv", "each", input="{{file}}", stream=True),
            "each": node("iterator", "pause"),
            "pause": node("decision", condition="{{name == 'ben'}}", truePath="wait", falsePath="all"),
            "wait": node("wait", "all", message="go", key="{{_run.id}}"),
            "all": node("merge", "out"),
            "out": node("transform", output="{{mergedResult}}"),
        },
        name="streaming",
        tags={"generation": "{{generation}}"},
    ),
    chain(node("api", connector="shop", operation="stock", credential="held"), name="calling"),
    chain(name="paused"),
    chain(name="throttled", throttle={"limit": 1, "per": "1h", **_BY_GENERATION}, priority=1),
    chain(name="batched", batch={"size": 10, "wait": "1h", **_BY_GENERATION}),
    chain(name="debounced", debounce={"wait": "1h", **_BY_GENERATION}),
    chain(name="polled", triggers={"list": _POLL}),
]
_LEFT_AS = {"talking": "waiting", "paging": "error", "streaming": "waiting", "paused": "queued", "throttled": "success"}


class Team:
    """Its namespace of a cluster, whose credentials lead to `mock`."""

    def __init__(self, cluster, mock):
        self._http, self._mock = cluster.http, mock

    def set_up(self):
        self._http.put(f"/api/v1/namespaces/{NAMESPACE}", json={"description": "Recorded"}).raise_for_status()
        self._mock.route("/list", reply([{"id": 1}]))
        self._put_credentials()
        self._call("PUT", "/connectors/shop", json=_SHOP)
        for workflow in _WORKFLOWS:
            self._call("PUT", f"/workflows/{workflow['name']}", json=workflow)
        wait_for(lambda: self._call("GET", "/triggers")["triggers"][0]["lastAt"])
        # So that nothing is sent to this mock's address when the recording is opened.
        self._call("POST", "/credentials/held/pause")
        self._call("POST", "/workflows/paused/pause")

    def start(self, generation):
        self._mock.route(PATHS["openai"], says("Hello"), says("", ("ask", {})))
        self._mock.route("/pages", reply([1, 2]), reply(status=422))
        input = {"generation": generation}
        self._call("POST", "/workflows/talking/runs", json={"input": input, "wait": True})
        file = self._call("POST", "/files?filename=rows.csv", content=_ROWS)
        for name in (*_LEFT_AS, "calling"):
            body = {"workflowId": f"{name}-{generation}", "input": input | {"file": file}}
            self._call("POST", f"/workflows/{name}/runs", json=body)
        for name, status in _LEFT_AS.items():
            self._reached(f"{name}-{generation}", status)
        wait_for(lambda: self._call("GET", f"/approvals?workflowId=talking-{generation}")["approvals"])
        for name, n in (("throttled", 1), ("batched", 1), ("batched", 2), ("debounced", 1), ("debounced", 2)):
            self._call("POST", f"/workflows/{name}/runs", json={"input": input | {"n": n}})

    def finish(self):
        self._mock.route("/list", reply([{"id": 1}, {"id": 2}]))
        self._mock.route("/stock", reply({"left": 7}))
        self._mock.route("/pages", lambda request: reply([3] if request.query["after"] == ["2"] else []))
        self._mock.route(PATHS["openai"], says("Done"))
        assert {hold["name"] for hold in self._call("GET", "/holds")["holds"]} == {"held", "paused"}
        assert {"workflow.deploy", "workflow.pause"} <= {
            each["action"] for each in self._call("GET", "/audit")["events"]
        }
        self._put_credentials()
        self._call("POST", "/credentials/held/resume")
        self._call("POST", "/workflows/paused/resume")
        self._call("POST", "/operations", json={"action": "retry", "filter": {"workflow": "paging"}})
        for generation in GENERATIONS:
            self._finish(generation)

        def each(*numbers):
            return [[{"generation": generation, "n": n} for n in numbers] for generation in GENERATIONS]

        assert self._outputs("batched", 2) == each(1, 2)
        assert self._outputs("debounced", 2) == [last for (last,) in each(2)]
        assert [[output] for output in self._outputs("throttled", 4) if "n" in output] == each(1)
        assert self._outputs("polled", 1) == [{"id": 2}]

    def _finish(self, generation):
        def output(name):
            return self._reached(f"{name}-{generation}", "success")["output"]

        [approval] = self._call("GET", f"/approvals?workflowId=talking-{generation}")["approvals"]
        self._call("POST", f"/approvals/{approval['id']}", json={"approved": True})
        assert output("talking")["text"] == "Done"
        *_, last = (request.json()["messages"] for request in self._mock.requests if request.path == PATHS["openai"])
        assert [message["role"] for message in last] == ["user", "assistant", "user", "assistant", "tool"]
        assert [message["content"] for message in last[:3]] == [generation, "Hello", generation]

        [tagged] = self._call("GET", f"/runs?tag=generation:{generation}")["runs"]
        self._call("POST", "/messages", json={"message": "go", "key": tagged["workflowId"], "data": "sent"})
        assert output("streaming") == [{"name": "ana"}, "sent", {"name": "cai"}]
        assert self._call("GET", f"/files/{output('paused')['file']['id']}") == _ROWS
        assert output("paging") == [1, 2, 3]
        assert output("calling") == {"left": 7}

    def _put_credentials(self):
        bearer = {"type": "bearer", "token": API_KEY, "baseUrl": f"{self._mock.url}/"}
        credentials = {
            "model": {"type": "llm", "baseUrl": f"{self._mock.url}/v1"},
            "pages": bearer,
            "held": bearer | {"rateLimit": {"limit": 5, "per": "1s"}, "concurrency": 1},
        }
        for name, credential in credentials.items():
            self._call("PUT", f"/credentials/{name}", json=credential)

    def _reached(self, run, status):
        return wait_for(lambda: (found := self._call("GET", f"/runs/{run}"))["status"] == status and found)

    def _outputs(self, workflow, count):
        """In the order in which the runs were accepted."""

        def ended():
            runs = self._call("GET", f"/runs?workflow={workflow}")["runs"]
            return [run["status"] for run in runs] == ["success"] * count and runs

        return [self._reached(run["workflowId"], "success")["output"] for run in reversed(wait_for(ended))]

    def _call(self, method, route, **request):
        answer = self._http.request(method, f"/api/v1{route}", headers={"Cauce-Namespace": NAMESPACE}, **request)
        assert answer.is_success, f"{method} {route}: {answer.text}"
        return answer.json() if "json" in answer.headers.get("content-type", "") else answer.content
