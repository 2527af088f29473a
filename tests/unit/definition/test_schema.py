import jsonschema_rs
import pytest

from cauce.workflow.definition.schema import definition_schema, module_catalog
from cauce.workflow.registry import builtin_modules
from scripts.module_reference import PAGE, TRIGGERS_PAGE, reference, trigger_reference
from tests.support.definitions import alone, node

CATALOG = {module["type"]: module for module in module_catalog(builtin_modules())}


@pytest.mark.parametrize(
    ("document", "valid"),
    [
        (alone(node("decision", conditions=[{"field": "a", "operator": ">", "value": 1}], truePath=["a"])), True),
        (alone(node("delay", "a", duration="{{wait}}", retries=1), webhook={"cors": True, "timeout": 5}), True),
        (alone(node("delay", durration="1s")), False),
        (alone(node("dely")), False),
        (alone({"type": "transform"}), False),
        (alone(node("end"), missedRuns="some"), False),
    ],
)
def test_the_schema_of_definitions(document, valid):
    assert jsonschema_rs.validator_for(definition_schema()).is_valid(document) is valid


@pytest.mark.parametrize(
    ("kind", "outputs"),
    [
        ("end", []),
        ("logger", ["nextModule"]),
        ("decision", ["truePath", "falsePath"]),
        ("switch", ["routes[].nextModule", "defaultPath"]),
        ("wait", ["nextModule", "timeoutPath"]),
    ],
)
def test_outputs(kind, outputs):
    assert CATALOG[kind]["outputs"] == [*outputs, "errorPath"]


def test_fields_carry_hints_and_defaults_as_users_write_them():
    fields = CATALOG["publish"]["config"]["properties"]
    assert list(fields)[:4] == ["message", "key", "data", "ttl"]
    assert (fields["ttl"]["x-cauce"], fields["ttl"]["default"]) == ("duration", "1h")
    assert (fields["retryDelay"]["default"], fields["retryDelay"]["x-cauce-common"]) == ("1s", True)


@pytest.mark.parametrize("kind", CATALOG)
def test_every_module_is_described(kind):
    assert CATALOG[kind]["description"]
    assert [key for key, field in CATALOG[kind]["config"]["properties"].items() if "description" not in field] == []


def test_the_reference_is_fresh():
    assert PAGE.read_text(encoding="utf-8") == reference(), "run: python scripts/module_reference.py"
    assert TRIGGERS_PAGE.read_text(encoding="utf-8") == trigger_reference(), "run: python scripts/module_reference.py"
