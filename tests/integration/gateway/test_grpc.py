import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import grpc
import pytest

from cauce.records.routing import partition_of
from cauce.v1 import task_pb2, workflow_pb2
from cauce.v1.task_pb2_grpc import TaskServiceStub
from cauce.v1.workflow_pb2 import RUN_STATUS_ERROR, RUN_STATUS_SUCCESS, RUN_STATUS_WAITING, STEP_STATUS_SUCCESS
from cauce.v1.workflow_pb2_grpc import WorkflowServiceStub
from tests.support.definitions import chain, node, unique
from tests.support.gateway import ADMIN_TOKEN
from tests.support.local import wait_for
from tests.support.tools import tool

BIG = 2**70 + 1
MINUTE = timedelta(minutes=1)


@pytest.fixture(scope="module")
def rpc(gateway):
    """`rpc("StartRun", field=…)`, on whichever service has the method."""

    def call(method, timeout=None, **fields):
        messages, stub = (task_pb2, TaskServiceStub) if "Task" in method else (workflow_pb2, WorkflowServiceStub)
        request = getattr(messages, f"{method}Request")(**fields)
        metadata = [("authorization", f"Bearer {ADMIN_TOKEN}")]
        return getattr(stub(gateway.channel), method)(request, timeout=timeout, metadata=metadata)

    return call


def refusal(rpc, method, **fields):
    with pytest.raises(grpc.RpcError) as error:
        rpc(method, **fields)
    return f"{error.value.code().name} {error.value.details()}"


def test_a_workflow_from_deployment_to_deletion(rpc):
    workflow = chain(node("wait", message=unique("m")), variables={"v": 1})
    name, text = workflow["name"], json.dumps(workflow)
    assert not rpc("ValidateWorkflow", definition=text).errors
    assert rpc("DeployWorkflow", definition=text, expected_version=0).version == 1
    assert json.loads(rpc("GetWorkflow", name=name).definition_json) == workflow
    (version,) = rpc("ListVersions", name=name).versions
    assert version.author == "admin"
    version.ClearField("author")
    assert version in rpc("ListWorkflows", page_size=1000).workflows

    rpc("PutVariable", workflow=name, key="w", value_json=str(BIG))
    rpc("PutVariable", workflow=name, key="x", value_json="null")
    rpc("DeleteVariable", workflow=name, key="x")
    assert rpc("GetVariable", workflow=name, key="w").value_json == str(BIG)
    assert [variable.key for variable in rpc("ListVariables", workflow=name).variables] == ["v", "w"]

    run = rpc("StartRun", workflow=name).workflow_id
    watch = rpc("WatchRun", workflow_id=run)
    assert next(each for each in watch if each.status == RUN_STATUS_WAITING).waiting_on[0].kind == "message"
    rpc("PublishMessage", message=workflow["modules"]["n1"]["config"]["message"], data_json=f"[{BIG}]", ttl=MINUTE)
    *_, ended = watch
    assert (ended.status, ended.output_json) == (RUN_STATUS_SUCCESS, f"[{BIG}]")
    assert ended == rpc("GetRun", workflow_id=run)
    assert rpc("ListSteps", workflow_id=run, status=STEP_STATUS_SUCCESS).steps == ended.steps
    assert wait_for(lambda: rpc("ListRuns", workflow=name, status=RUN_STATUS_SUCCESS, since=ended.started_at).runs)

    assert refusal(rpc, "CancelRun", workflow_id=run).startswith("FAILED_PRECONDITION")
    assert refusal(rpc, "DeployWorkflow", definition=text[:-1] + ', "id": "x"}', expected_version=7).startswith(
        "ABORTED"
    )
    rpc("DeleteWorkflow", name=name)
    assert refusal(rpc, "StartRun", workflow=name).startswith("NOT_FOUND")


def test_credentials(rpc):
    name = rpc("PutCredential", name=unique("c"), credential_json='{"type": "secret", "value": "v"}').name
    assert {each.name: each.type for each in rpc("ListCredentials", page_size=1000).credentials}[name] == "secret"
    rpc("DeleteCredential", name=name)
    assert refusal(rpc, "DeleteCredential", name=name).startswith("NOT_FOUND")


def test_bad_requests_name_their_cause(rpc):
    assert refusal(rpc, "StartRun", workflow="w", input_json="{").startswith("INVALID_ARGUMENT input_json")
    assert refusal(rpc, "StartRun", workflow="w", input_json="1" * 17 * 2**20).startswith("RESOURCE_EXHAUSTED")
    assert refusal(rpc, "ListRuns", status=99).startswith("INVALID_ARGUMENT status")
    assert refusal(rpc, "ListRuns", since={"seconds": 2**60}).startswith("INVALID_ARGUMENT since")
    assert refusal(rpc, "CompleteTask", token="9.x").startswith("INVALID_ARGUMENT token")
    many = chain(*[node("ñó")] * 300)
    assert "modules.n1.type" in refusal(rpc, "DeployWorkflow", definition=json.dumps(many))


def test_a_wait_ends_before_the_deadline(gateway, rpc):
    name = gateway.deploy(chain(node("delay", duration="1h")))

    def answered():
        try:
            return rpc("StartRun", workflow=name, wait=MINUTE, timeout=1)
        except grpc.RpcError:  # A loaded machine may miss one deadline, but a gateway that ignores them misses all.
            return None

    assert wait_for(answered).workflow == name


def test_grpcurl_needs_no_protos(gateway):
    request = {"workflow": gateway.deploy(chain()), "input_json": "[1]", "wait": "60s"}
    options = ["-plaintext", "-H", f"authorization: Bearer {ADMIN_TOKEN}", "-d", json.dumps(request)]
    output = subprocess.check_output(
        [tool("grpcurl"), *options, gateway.grpc_address, "cauce.v1.WorkflowService/StartRun"]
    )
    assert json.loads(output)["output_json"] == "[1]"


@pytest.fixture
def tasks(gateway):
    """A task type, and a workflow of one such task."""
    task_type = unique("t")
    return task_type, gateway.deploy(chain(node("task", taskType=task_type, retries=1, retryDelay="1ms")))


def test_a_waiting_worker_gets_the_task_and_its_output_ends_the_run(rpc, tasks):
    task_type, workflow = tasks
    assert not rpc("ActivateTasks", task_type=task_type, wait=timedelta(milliseconds=50)).tasks
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(rpc, "ActivateTasks", task_type=task_type, wait=MINUTE)
        outcome = pool.submit(rpc, "StartRun", workflow=workflow, input_json=f"[{BIG}]", wait=MINUTE)
        (task,) = waiting.result().tasks
        assert (task.input_json, task.workflow, task.node_id, task.attempt) == (f"[{BIG}]", workflow, "n1", 1)
        assert rpc("ExtendTask", token=task.token, lease=10 * MINUTE).lease_until.seconds > task.lease_until.seconds
        rpc("CompleteTask", token=task.token, output_json='"done"')
        assert (outcome.result().workflow_id, outcome.result().output_json) == (task.workflow_id, '"done"')


def test_a_worker_that_dies_loses_nothing(rpc, tasks):
    task_type, workflow = tasks
    run = rpc("StartRun", workflow=workflow).workflow_id
    (lost,) = rpc("ActivateTasks", task_type=task_type, lease=timedelta(milliseconds=100), wait=MINUTE).tasks
    (again,) = rpc("ActivateTasks", task_type=task_type, lease=MINUTE, wait=MINUTE).tasks
    assert again.idempotency_key == lost.idempotency_key
    for method in ("ExtendTask", "CompleteTask", "FailTask"):
        assert refusal(rpc, method, token=lost.token).startswith("FAILED_PRECONDITION")
    rpc("CompleteTask", token=again.token, output_json="2")
    assert list(rpc("WatchRun", workflow_id=run))[-1].output_json == "2"


def test_a_failed_task_is_retried_unless_that_cannot_help(rpc, tasks):
    task_type, workflow = tasks
    runs = [rpc("StartRun", workflow=workflow).workflow_id]
    for attempt in (1, 2):
        (task,) = rpc("ActivateTasks", task_type=task_type, wait=MINUTE).tasks
        assert task.attempt == attempt
        rpc("FailTask", token=task.token, message="no", error_type="BUSY", details_json="[1]")
    runs.append(rpc("StartRun", workflow=workflow).workflow_id)
    (task,) = rpc("ActivateTasks", task_type=task_type, wait=MINUTE).tasks
    rpc("FailTask", token=task.token, permanent=True)
    retried, permanent = (list(rpc("WatchRun", workflow_id=run))[-1] for run in runs)
    assert (retried.status, retried.error.type, retried.error.details_json) == (RUN_STATUS_ERROR, "BUSY", "[1]")
    assert (len(retried.steps[1].attempt_log), permanent.steps[1].attempts) == (2, 1)
    assert rpc("RetryRun", workflow_id=runs[1]).workflow_id == runs[1]


def test_workers_get_no_more_than_they_ask_for_and_no_partition_waits_for_another(rpc, tasks):
    def lease(count):
        leased = rpc("ActivateTasks", task_type=task_type, max_tasks=count, lease=10 * MINUTE).tasks
        return [task.workflow_id for task in leased]

    task_type, workflow = tasks
    candidates = [unique("r") for _ in range(300)]
    runs = [run for home in (1, 2) for run in [each for each in candidates if partition_of(each, 2) == home][:30]]
    for run in runs:
        rpc("StartRun", workflow=workflow, workflow_id=run)
    first = [run for _ in range(30) for run in lease(1)]
    assert {partition_of(run, 2) for run in first} == {1, 2}
    second, rest = lease(29), lease(29)
    assert (len(first), len(second), sorted(first + second + rest)) == (30, 29, sorted(runs))


def test_a_credential_is_authorized_and_tested(rpc, gateway):
    urls = {"tokenUrl": f"{gateway.url}/token", "authorizeUrl": f"{gateway.url}/ask"}
    name = gateway.credential(type="oauth2", clientId="me", **urls)
    assert "CAUCE_PUBLIC_URL" in refusal(rpc, "AuthorizeCredential", name=name)
    verdict = rpc("TestCredential", name=name)
    assert (verdict.ok, "someone must connect it" in verdict.message) == (False, True)
