"""Approvals from Python and from the command line."""

import json

import pytest
from typer.testing import CliRunner

from cauce.cli.main import app
from cauce.client import Conflict, InvalidRequest, NotFound
from tests.support.definitions import chain, node
from tests.support.local import wait_for

FIELDS = {"properties": {"limit": {"type": "integer"}}, "required": ["limit"]}
DETAILS = {"sum": 2**70, "receipt": {"filename": "r.txt", "contentType": "text/plain", "base64": "c2VjcmV0"}}


@pytest.fixture
def asked(cluster, client):
    name = cluster.deploy(chain(node("approval", title="Pay {{n}}?", details=DETAILS, fields=FIELDS, timeout="1h")))
    runs = [client.start(name, {"n": n}) for n in (1, 2)]
    return [wait_for(lambda run=run: list(client.list_approvals(run_id=run)))[0] for run in runs]


def test_the_client_answers_once(client, asked):
    first, second = asked
    assert set(map(repr, client.list_approvals(workflow=first.workflow))) == set(map(repr, asked))
    assert (first.title, first.details, first.fields, first.status) == ("Pay 1?", DETAILS, FIELDS, "open")
    with pytest.raises(InvalidRequest, match="limit"):
        client.approve(first.id)
    assert client.approve(first.id, {"limit": 5}) == client.get_approval(first.id)
    assert client.result(first.run_id)["fields"] == {"limit": 5}
    with pytest.raises(Conflict, match="approved by dev"):
        client.reject(first.id)
    assert client.reject(second.id).status == "rejected"
    with pytest.raises(NotFound):
        client.get_approval("none")


def test_the_commands_list_show_and_answer(cluster, client, asked):
    def cauce(*arguments, code=0):
        result = CliRunner().invoke(app, [*arguments, "--url", cluster.url], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    first, second = asked
    assert "the oldest 1" in cauce("approvals", "list", "--workflow", first.workflow, "-n", "1")
    assert json.loads(cauce("approvals", "list", "--run", second.run_id, "--json"))["approvals"][0]["id"] == second.id
    shown = cauce("approvals", "show", first.id)
    assert "Pay 1?" in shown and str(2**70) in shown and "r.txt" in shown and "c2VjcmV0" not in shown
    assert "limit" in cauce("approvals", "approve", first.id, code=1)
    assert cauce("approvals", "approve", first.id, "--fields", '{"limit": 5}') == "Approved: Pay 1?\n"
    assert "approved by dev" in cauce("approvals", "reject", first.id, code=1)
    cauce("approvals", "reject", second.id)
    assert "rejected by dev" in cauce("approvals", "show", second.id)
    assert "round" not in cauce("runs", "show", second.run_id)
