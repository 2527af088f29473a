"""The gateway as a server: limits, odd clients, TLS, stopping, and an engine that goes away."""

import os
import signal
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPResponse

import grpc
import pytest
import trustme
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from cauce.v1.workflow_pb2 import StartRunRequest
from cauce.v1.workflow_pb2_grpc import WorkflowServiceStub
from tests.support.cluster import DevCluster
from tests.support.definitions import chain, node, unique
from tests.support.gateway import ADMIN_TOKEN, Gateway
from tests.support.local import PATIENCE_S, wait_for

AS_JSON = "Content-Type: application/json\r\n"


@pytest.fixture(scope="module")
def small(cluster):
    with Gateway(cluster, max_payload_bytes=1000, max_bytes_in_flight=1500, max_requests_in_flight=3) as gateway:
        yield gateway


@pytest.fixture(scope="module")
def hook(gateway):
    return gateway.hook(webhook={"auth": "none"})


def send(gateway, data):
    connection = socket.create_connection(("127.0.0.1", gateway.port), PATIENCE_S)
    connection.sendall(data.encode())
    return connection


def answer(connection):
    with connection:
        response = HTTPResponse(connection)
        response.begin()
        return response.status, response.read().decode()


def test_what_will_be_refused_is_refused_before_its_body_is_sent(small, hook):
    status, text = answer(send(small, f"POST {hook} HTTP/1.1\r\n{AS_JSON}Content-Length: 1001\r\n\r\n"))
    assert (status, "CAUCE_MAX_PAYLOAD_BYTES" in text) == (413, True)
    signed = {"auth": "github", "credential": small.credential(type="secret", value="s")}
    for path in (small.hook(), small.hook(webhook=signed), "/api/v1/messages"):
        assert answer(send(small, f"POST {path} HTTP/1.1\r\nContent-Length: 10\r\n\r\n"))[0] == 401


def test_a_chunked_body_is_refused_once_it_passes_the_limit(small, hook):
    chunk = f"258\r\n{'x' * 600}\r\n"
    assert (
        answer(send(small, f"POST {hook} HTTP/1.1\r\n{AS_JSON}Transfer-Encoding: chunked\r\n\r\n{chunk * 2}"))[0] == 413
    )


def test_slow_callers_of_one_workflow_leave_room_for_another(small, hook):
    other, head = small.hook(webhook={"auth": "none"}), f"POST {hook} HTTP/1.1\r\nContent-Length: 1000\r\n"
    with ExitStack() as holders:
        for _ in range(2):
            holder = holders.enter_context(send(small, head + "Expect: 100-continue\r\n\r\n" + "x" * 670))
            assert b"100 Continue" in holder.recv(100)
        assert [small.http.post(path, content=b"x" * 100).status_code for path in (hook, other)] == [429, 200]
    wait_for(lambda: "cauce_gateway_requests_in_flight 0.0" in small.http.get("/metrics").text)


@pytest.mark.parametrize(
    ("held", "each", "setting"), [(3, 1, "CAUCE_MAX_REQUESTS_IN_FLIGHT"), (2, 670, "CAUCE_MAX_BYTES_IN_FLIGHT")]
)
def test_overload_gets_a_429_and_passes(small, hook, held, each, setting):
    head = f"POST {hook} HTTP/1.1\r\nContent-Length: 1000\r\nExpect: 100-continue\r\n\r\n"
    with ExitStack() as holders:
        for _ in range(held):
            assert b"100 Continue" in holders.enter_context(send(small, head + "x" * each)).recv(100)
        refusal = small.http.post(hook, content=b"x" * 200)
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "1")
        assert setting in refusal.json()["detail"]
        assert small.http.get("/healthz").is_success
        with pytest.raises(grpc.RpcError) as error:
            request = StartRunRequest(workflow=hook.rpartition("/")[2], workflow_id="k" * 200)
            metadata = [("authorization", f"Bearer {ADMIN_TOKEN}")]
            WorkflowServiceStub(small.channel).StartRun(request, metadata=metadata)
        assert error.value.code() is grpc.StatusCode.RESOURCE_EXHAUSTED
        assert ("retry-after", "1") in error.value.trailing_metadata()
    wait_for(lambda: "cauce_gateway_requests_in_flight 0.0" in small.http.get("/metrics").text)
    assert small.http.post(hook, content=b"x" * 900).is_success


def test_malformed_and_endless_heads(small, hook):
    assert answer(send(small, "nonsense\r\n\r\n"))[0] == 400
    assert answer(send(small, f"GET {hook} HTTP/1.1\r\nX: {'x' * 70_000}\r\n\r\n"))[0] == 431
    with send(small, f"GET {hook} HTTP/1.1\r\nX: ") as endless, pytest.raises(ConnectionError):
        for _ in range(10_000):
            endless.sendall(b"x" * 10_000)


def test_an_offer_of_http2_does_not_lose_the_body(small, hook):
    offer = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAEAAEAA"
    request = f"POST {hook} HTTP/1.1\r\n{offer}\r\nContent-Type: application/json\r\nContent-Length: 3\r\n\r\n[1]"
    assert answer(send(small, request)) == (200, "[1]")


def test_pipelined_requests_are_answered_in_order(small, hook):
    requests = [f"HEAD {hook}", f"GET {hook}?n=1", f"GET {hook}?n=2"]
    with send(small, " HTTP/1.1\r\n\r\n".join(requests) + " HTTP/1.1\r\nConnection: close\r\n\r\n") as connection:
        answers = connection.makefile().read().split("HTTP/1.1 200 OK")[1:]
    assert [text.partition("\n\n")[2] for text in answers] == ["", '{"n":"1"}', '{"n":"2"}']


def test_slow_senders_are_cut_off_but_slow_runs_are_not(cluster, gateway, hook):
    slow_run = gateway.hook(node("delay", duration="3s"))
    with Gateway(cluster, read_timeout_seconds=1) as impatient, send(impatient, "") as silent:
        head = f"POST {hook} HTTP/1.1\r\nContent-Length: 5\r\n"
        unfinished = [send(impatient, head), send(impatient, head + "\r\nab")]
        assert impatient.http.post(slow_run).status_code == 200
        for status, text in map(answer, unfinished):
            assert (status, "CAUCE_READ_TIMEOUT_SECONDS" in text) == (408, True)
        assert silent.recv(1) == b""


def test_tls_covers_http_and_grpc(cluster, tmp_path):
    authority, trust, identity = trustme.CA(), ssl.create_default_context(), tmp_path / "identity.pem"
    authority.configure_trust(trust)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(identity)
    with Gateway(cluster, trust=trust, tls_cert=identity, tls_key=identity) as secure:
        assert secure.http.post(secure.hook(), json=[1]).json() == [1]
        credentials = grpc.ssl_channel_credentials(authority.cert_pem.bytes())
        with grpc.secure_channel(secure.grpc_address, credentials, [("grpc.enable_http_proxy", 0)]) as channel:
            assert HealthStub(channel).Check(HealthCheckRequest()).status == HealthCheckResponse.SERVING


def test_a_stopping_gateway_gives_waiting_callers_their_runs(cluster, gateway):
    name = gateway.deploy(chain(node("delay", duration="1h"), webhook={"timeout": "1h"}))
    with Gateway(cluster) as stopping, ThreadPoolExecutor() as pool:
        calls = [
            pool.submit(stopping.http.post, f"/webhooks/{name}", headers=h) for h in ({}, {"Idempotency-Key": "k"})
        ]
        runs = wait_for(lambda: len(found := gateway.api("GET", f"/runs?workflow={name}")["runs"]) == 2 and found)
        stopping.process.terminate()
        answers = {(call.result().status_code, call.result().json()["workflowId"]) for call in calls}
        assert answers == {(202, run["workflowId"]) for run in runs}
        assert stopping.process.wait(PATIENCE_S) == 0


def test_a_caller_gets_its_answer_although_the_engine_was_replaced():
    message = unique("m")
    with DevCluster() as cluster, ThreadPoolExecutor() as pool:
        name = cluster.deploy(chain(node("wait", message=message), webhook={"timeout": "5m"}))
        call = pool.submit(cluster.http.post, f"/webhooks/{name}")
        wait_for(lambda: cluster.http.get("/api/v1/runs?status=waiting").json()["runs"])
        (engine,) = cluster.pids("engine")
        os.kill(engine, signal.SIGKILL)
        wait_for(lambda: cluster.http.post("/api/v1/messages", json={"message": message, "data": [1]}).is_success)
        assert (call.result().status_code, call.result().json()) == (200, [1])
