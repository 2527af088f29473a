"""The commands that need no server find a connector's document beside the workflow."""

import json

import pytest
import yaml
from typer.testing import CliRunner

from cauce.cli.main import app
from tests.support.connectors import openapi
from tests.support.definitions import chain, node
from tests.support.mock_api import MockApi, reply


def cauce(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def api(tmp_path):
    with MockApi() as server:
        document = openapi({"/orders/{id}": {"get": {"operationId": "getOrder"}}}, servers=[{"url": server.url}])
        (tmp_path / "shop.openapi.yaml").write_text(yaml.safe_dump(document))
        workflow = chain(node("api", connector="shop", operation="getOrder", params={"id": "{{id}}"}))
        (tmp_path / "order.json").write_text(json.dumps(workflow))
        yield server


def test_validate_test_and_run(api, tmp_path):
    case = {
        "input": {"id": 7},
        "results": {"n1": {"output": 1}},
        "expect": {"requests": {"n1": {"url": f"{api.url}/orders/7"}}},
    }
    (tmp_path / "order.test.json").write_text(json.dumps(case))
    assert cauce("validate", tmp_path).output == f"{tmp_path / 'order.json'}: ok\n"
    assert "1 passed" in cauce("test", tmp_path).output
    api.route("/orders/7", reply({"total": 3}))
    ran = cauce("run", tmp_path / "order.json", "--input", '{"id": 7}', "--quiet", "--allow-network", "127.0.0.1/32")
    assert json.loads(ran.stdout) == {"total": 3}


def test_a_broken_document_is_named(api, tmp_path):
    (tmp_path / "shop.openapi.yaml").write_text("openapi: [")
    result = cauce("validate", tmp_path)
    assert result.exit_code == 1 and "shop.openapi.yaml: line" in result.output
