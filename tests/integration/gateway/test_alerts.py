"""Alert rules on a cluster with two gateways."""

import pytest

from tests.support.definitions import chain, node, unique
from tests.support.local import wait_for
from tests.support.mock_api import reply
from tests.support.namespaces import Space


class Pager:
    def __init__(self, gateway, api, rules):
        self._gateway, self._api = gateway, api
        usual = {"type": "alert", "every": "1s", "endsAfter": 0}
        post = node("http", url=api.route("/page"), method="POST", body="{{_input}}")
        triggers = {id: usual | rule for id, rule in rules.items()}
        self.name = gateway.deploy(chain(post, triggers=triggers, concurrency={"limit": 1}))

    @property
    def alerts(self):
        return [each.json() for each in self._api.requests if each.path == "/page"]

    def told(self, count):
        wait_for(lambda: len(self.alerts) >= count)
        return sorted((each["status"], each["when"], each["about"]) for each in self.alerts)

    @property
    def rules(self):
        return {each["id"]: each for each in self._gateway.api("GET", f"/triggers?workflow={self.name}")["triggers"]}


@pytest.fixture
def pager(gateway, api):
    made = []
    yield lambda **rules: made.append(Pager(gateway, api, rules)) or made[-1]
    for each in made:
        gateway.api("DELETE", f"/workflows/{each.name}")


def test_each_fault_is_told_once_and_so_is_its_end(gateway, api, pager, cluster):
    broken = api.route("/broken", reply(status=400))
    failing, seldom = (gateway.deploy(chain(node("http", url="{{url}}"))) for _ in range(2))
    slow = gateway.deploy(chain(node("delay", duration="1h"), warnAfter="1s"))
    patient = gateway.deploy(chain(node("delay", duration="1h"), warnAfter="1h"))
    poll = {"type": "poll", "every": "1s", "key": "{{id}}", "request": {"url": broken}}
    polling = gateway.deploy(chain(triggers={"feed": poll}))
    down = gateway.credential(type="bearer", token="t", breaker={"failures": 1, "probe": "1s"})
    calling = gateway.deploy(chain(node("http", url=api.route("/down", reply(status=503)), credential=down)))
    oauth = {"type": "oauth2", "grant": "authorization_code", "clientId": "c", "clientSecret": "s"}
    unconnected = gateway.credential(**oauth, tokenUrl=f"{api.url}/token", authorizeUrl=f"{api.url}/authorize")

    failed = [gateway.start(failing, input={"url": broken}, wait=True)["workflowId"] for _ in range(3)]
    for url in (broken, broken, *[api.route("/fine")] * 3):
        gateway.start(seldom, input={"url": url}, wait=True)
    old, *_ = (gateway.start(each)["workflowId"] for each in (slow, patient, calling))
    workflows, credentials = [failing, seldom, slow, patient, polling], [down, unconnected]
    paged = pager(
        a={"when": "failures", "workflows": workflows, "atLeast": 2, "percent": 50},
        b={"when": "overdue", "workflows": workflows},
        c={"when": "trigger", "workflows": workflows},
        d={"when": "breaker", "credentials": credentials},
        e={"when": "consent", "credentials": credentials},
    )
    faults = [
        ("breaker", down),
        ("consent", unconnected),
        ("failures", failing),
        ("overdue", slow),
        ("trigger", f"{polling}/feed"),
    ]
    assert paged.told(5) == [("open", *each) for each in faults]
    details = {each["when"]: each["details"] for each in paged.alerts}
    assert (details["failures"], details["overdue"]) == ({"runs": 3, "failures": 3}, {"runs": [old]})
    (incident,) = paged.rules["a"]["incidents"]
    assert incident["message"] == f"3 of 3 runs of {failing} failed in 5m"

    api.route("/broken", reply([]))
    api.route("/down")
    for run in failed:
        gateway.api("POST", f"/runs/{run}/retry", {})
    gateway.api("POST", f"/runs/{old}/cancel", {})
    gateway.api("DELETE", f"/credentials/{unconnected}")
    assert paged.told(10) == [(status, *each) for status in ("ended", "open") for each in faults]
    assert len({each["incident"] for each in paged.alerts}) == 5
    assert not any(rule["incidents"] for rule in paged.rules.values())
    gateway.api("DELETE", f"/workflows/{polling}")


def test_a_silence_is_not_ended_while_history_is_down(gateway, pager, cluster):
    quiet = unique("w")
    paged = pager(quiet={"when": "silence", "workflows": [quiet], "window": "1h", "trigger": "webhook"})
    assert paged.told(1) == [("open", "silence", quiet)]
    with cluster.frozen("history"):
        gateway.http.post(gateway.hook(name=quiet))
        rule = wait_for(lambda: (rule := paged.rules["quiet"])["lastError"] and rule)
        assert "history" in rule["lastError"]
        assert [each["about"] for each in rule["incidents"]] == [quiet]
    assert paged.told(2) == [("ended", "silence", quiet), ("open", "silence", quiet)]


def test_a_rule_sees_its_own_namespace_and_not_itself(cluster):
    team, default = Space.make(cluster), Space(cluster, "default")
    rule = {"type": "alert", "when": "failures", "every": "1s"}
    failing = chain(node("fail", message="no"))
    default.start(default.deploy(failing), wait=True)
    pager = team.deploy(failing | {"triggers": {"bad": rule}})
    team.start(pager, wait=True)
    team.start(own := team.deploy(failing), wait=True)
    incidents = wait_for(lambda: team.json("GET", "/triggers")["triggers"][0]["incidents"])
    assert [each["about"] for each in incidents] == [own]
    wait_for(lambda: len(team.json("GET", f"/runs?workflow={pager}")["runs"]) == 2)
    team.json("DELETE", f"/workflows/{pager}")
