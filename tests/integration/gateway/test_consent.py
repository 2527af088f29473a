"""A user's consent, from the authorization request to its loss, on a real cluster."""

import base64
import hashlib
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.support.definitions import chain, node, unique
from tests.support.local import wait_for
from tests.support.mock_api import MockApi, reply


class Provider:
    """Its refresh tokens work once."""

    def __init__(self, api):
        self.api, self.access, self.refresh, self.challenge, self.outage = api, None, "brought-along", None, False
        self.gives_refresh_tokens = True
        self.grants = []
        self.answers_refreshes = threading.Event()
        self.answers_refreshes.set()
        self._serial = itertools.count()
        self.urls = {
            "authorizeUrl": api.url + "/authorize?prompt=consent",
            "tokenUrl": api.route("/token", self._token),
        }
        self.data_url = api.route("/data", self._data)

    def _token(self, request):
        form = dict(parse_qsl(request.body.decode()))
        self.grants.append(form["grant_type"])
        if self.outage:
            return reply({"echo": form}, 503)
        if form["grant_type"] == "authorization_code":
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            valid = form["code"] == "good" and base64.urlsafe_b64encode(digest).decode().rstrip("=") == self.challenge
        else:
            self.answers_refreshes.wait(30)
            valid = form["refresh_token"] == self.refresh
        if not valid:
            return reply({"error": "invalid_grant"}, 400)
        self.access, self.refresh = (f"{kind}-token-{next(self._serial)}" for kind in ("access", "refresh"))
        return reply(
            {"access_token": self.access} | ({"refresh_token": self.refresh} if self.gives_refresh_tokens else {})
        )

    def _data(self, request):
        valid = request.headers["Authorization"] == f"Bearer {self.access}"
        return reply({"echo": self.access}) if valid else reply(status=401)


class User:
    def __init__(self, cluster, provider):
        self.cluster, self.provider, self.name = cluster, provider, unique("user")
        self.address = f"/api/v1/credentials/{self.name}"
        self.save()
        self.workflow = self.deploy(provider.data_url)

    def save(self, **changes):
        fields = {"type": "oauth2", "clientId": "me", "clientSecret": "made-up-secret", **self.provider.urls}
        self.cluster.http.put(self.address, json=fields | changes).raise_for_status()

    def deploy(self, url):
        return self.cluster.deploy(chain(node("http", url=url, credential=self.name, atMostOnce=True)))

    def authorize(self):
        asked = dict(parse_qsl(urlsplit(self.cluster.http.post(f"{self.address}/authorize").json()["url"]).query))
        self.provider.challenge = asked["code_challenge"]
        return asked

    def come_back(self, state, code="good"):
        return self.cluster.http.get("/oauth/callback", params={"state": state, "code": code})

    def connect(self):
        assert self.come_back(self.authorize()["state"]).status_code == 200

    def start(self, workflow=None):
        return self.cluster.http.post(f"/api/v1/workflows/{workflow or self.workflow}/runs", json={}).json()[
            "workflowId"
        ]

    def call(self, _=None):
        return self.cluster.wait_for_run(self.start())

    def test(self):
        return self.cluster.http.post(f"{self.address}/test").json()["message"]

    @property
    def consent(self):
        return self.cluster.http.get(self.address).json()["consent"]


@pytest.fixture
def provider():
    with MockApi() as api:
        yield Provider(api)


@pytest.fixture
def user(cluster, provider):
    return User(cluster, provider)


def test_runs_wait_for_consent_and_no_token_is_shown(user, cluster):
    run = user.start()
    assert user.consent["status"] == "needed"
    asked = user.authorize()
    assert (asked["prompt"], asked["redirect_uri"]) == ("consent", f"{cluster.url}/oauth/callback")
    assert user.come_back(asked["state"]).status_code == 200
    assert cluster.wait_for_run(run)["output"] == {"echo": "***"}
    assert user.consent["status"] == "connected"
    assert "-token-" not in cluster.output + cluster.http.get(user.address).text


def test_a_state_works_once_and_a_bad_code_costs_no_consent(user):
    state = user.authorize()["state"]
    assert [user.come_back(each).status_code for each in ("other", state, state, state + "=")] == [400, 200, 409, 409]
    refused = user.come_back(user.authorize()["state"], code="<b>bad")
    assert (refused.status_code, "invalid_grant" in refused.text) == (502, True)
    assert user.call()["status"] == "success"


def test_many_calls_share_one_refresh(user, provider):
    user.connect()
    for _ in range(2):
        provider.access = "expired"
        with ThreadPoolExecutor(12) as pool:
            assert {run["status"] for run in pool.map(user.call, range(12))} == {"success"}
    assert provider.grants == ["authorization_code", "refresh_token", "refresh_token"]


def start_a_refresh_that_hangs(user, provider):
    """Gives the run that waits for it."""
    user.connect()
    provider.access = "expired"
    provider.answers_refreshes.clear()
    run = user.start()
    wait_for(lambda: "refresh_token" in provider.grants)
    return run


def test_a_new_consent_is_refreshed_though_the_old_ones_refresh_was_still_under_way(user, provider, cluster):
    first = start_a_refresh_that_hangs(user, provider)
    user.connect()
    assert cluster.wait_for_run(first)["status"] == "success"
    provider.access = "expired"
    second = user.start()
    time.sleep(0.5)  # Nothing shows that its request for a refresh has come, and was dropped.
    provider.answers_refreshes.set()
    assert cluster.wait_for_run(second)["status"] == "success"


def test_an_edit_during_a_refresh_is_not_taken_for_its_result(user, provider, cluster):
    run = start_a_refresh_that_hangs(user, provider)
    user.save(concurrency=2)
    provider.answers_refreshes.set()
    assert cluster.wait_for_run(run)["status"] == "success"


def test_an_outage_of_the_provider_fails_the_attempt_and_keeps_the_consent(user, provider):
    user.connect()
    provider.access, provider.outage = "expired", True
    failed = user.call()
    assert "answered 503" in failed["error"]["message"] and "-token-" not in str(failed)
    provider.outage = False
    assert user.call()["status"] == "success"


def test_when_consent_is_lost_runs_wait_for_a_new_one(user, provider, cluster):
    user.connect()
    provider.access = provider.refresh = "revoked"
    runs = [user.start() for _ in range(4)]
    wait_for(lambda: user.consent["status"] == "lost")
    user.connect()
    assert {cluster.wait_for_run(run)["status"] for run in runs} == {"success"}


def test_a_call_that_is_refused_again_after_a_new_consent_fails_alone(user, provider, cluster):
    provider.gives_refresh_tokens = False
    user.connect()
    run = user.start(user.deploy(provider.api.route("/forbidden", reply(status=401))))
    wait_for(lambda: user.consent["status"] == "lost")
    user.connect()
    assert cluster.wait_for_run(run)["error"]["details"]["status"] == 401
    assert user.call()["status"] == "success"


def test_consent_outlives_an_edit_but_not_a_new_scope_or_a_deletion(user, cluster):
    user.connect()
    user.save(clientSecret="another-secret", concurrency=2)
    assert user.call()["status"] == "success"
    state = user.authorize()["state"]
    user.save(scope="more")
    assert (user.consent["status"], user.come_back(state).status_code) == ("needed", 409)
    user.connect()
    cluster.http.delete(user.address).raise_for_status()
    user.save(scope="more")
    assert user.consent["status"] == "needed"


def test_a_refresh_token_from_elsewhere_is_used_once(user, provider):
    user.save(refreshToken="brought-along")
    assert user.call()["status"] == "success"
    provider.access = "expired"
    assert user.call()["status"] == "success"


def test_a_test_renews_the_token_and_so_finds_a_revocation(user, provider):
    assert "someone must connect it" in user.test()
    user.connect()
    given_at = user.consent["givenAt"]
    assert "renewed" in user.test()
    assert (provider.grants, user.consent["givenAt"]) == (["authorization_code", "refresh_token"], given_at)
    provider.refresh = "revoked"
    assert "invalid_grant" in user.test()
    assert user.consent["status"] == "lost"


def test_a_test_costs_no_token_that_cannot_be_renewed(user, provider):
    provider.gives_refresh_tokens = False
    user.connect()
    assert "not tested" in user.test()
    user.save(baseUrl=provider.data_url)
    assert user.test().endswith("answered 200")


def test_a_poll_says_that_it_waits_for_consent(user, provider, cluster):
    poll = {"type": "poll", "request": {"url": provider.data_url, "credential": user.name}}
    name = cluster.deploy(chain(triggers={"feed": poll | {"items": "{{[_input]}}", "key": "{{echo}}"}}))

    def shown():
        return cluster.http.get("/api/v1/triggers", params={"workflow": name}).json()["triggers"][0]

    wait_for(lambda: "waiting until someone connects" in str(shown()["lastError"]))
    user.connect()
    assert wait_for(lambda: shown()["lastAt"]) and shown()["lastError"] is None
    uses = cluster.http.get("/api/v1/credential-uses").json()["uses"]
    assert {"credential": user.name, "workflow": name, "nodeId": None} in uses
    cluster.http.delete(f"/api/v1/workflows/{name}")
