"""Requests generated from the OpenAPI document, valid and not, never get a 5xx or an answer of another shape."""

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from cauce.gateway.web.openapi import openapi_json
from cauce.workflow.values import loads
from tests.support.definitions import chain, node
from tests.support.gateway import ADMIN_TOKEN, bearer

CONFIG = schemathesis.Config.from_dict({"seed": 1, "phases": {"coverage": {"enabled": False}}})
SCHEMA = schemathesis.openapi.from_dict(loads(openapi_json()), config=CONFIG)


@pytest.fixture(scope="module")
def existing(gateway):
    """Path parameters that name real things, so that requests get past the 404."""
    workflow = gateway.deploy(chain(node("logger", message="hello"), variables={"key": 1}))
    return {"workflow": workflow, "workflowId": gateway.start(workflow, wait=True)["workflowId"], "partition": 1}


# Schemathesis's own `parametrize` gives every case one id, and of those `--dist loadfile` runs only one.
@pytest.mark.parametrize("operation", [each.ok() for each in SCHEMA.get_all_operations()], ids=lambda each: each.label)
@settings(derandomize=True, deadline=None, max_examples=10, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_no_server_error(operation, gateway, existing, data):
    case = data.draw(st.one_of([operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]))
    checks = [not_a_server_error, content_type_conformance, response_schema_conformance]
    request = {"base_url": gateway.url, "headers": bearer(ADMIN_TOKEN), "checks": checks}
    case.call_and_validate(**request)
    if real := existing.keys() & (case.path_parameters or {}).keys():
        case.path_parameters.update({name: existing[name] for name in real})
        case.call_and_validate(**request)
