import json
from pathlib import Path
from random import Random

import pytest

from cauce.workflow.definition.compile import compile_workflow
from cauce.workflow.definition.folders import workflow_files
from cauce.workflow.definition.load import load_file
from cauce.workflow.limits import Limits
from cauce.workflow.renaming import rename_nodes
from cauce.workflow.templates import StaticContext, compile_path, compile_template


def flow(reader, kind="transform", **others):
    first = {"type": "start", "config": {"label": "Get order", "nextModule": "b"}}
    return {"name": "w", "start": "order", "modules": {"order": first, "b": {"type": kind, "config": reader}, **others}}


def output_after(text, ids=None, labels=None):
    return rename_nodes(flow({"output": text}), ids or {}, labels or {})["modules"]["b"]["config"]["output"]


def field_after(text, ids=None, labels=None):
    document = rename_nodes(flow({"conditions": [{"field": text, "value": text}]}, "decision"), ids or {}, labels or {})
    return document["modules"]["b"]["config"]["conditions"][0]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{{ steps.order.id }}", "{{ steps.begin.id }}"),
        ("{{steps['order'].id}}", '{{steps["begin"].id}}'),
        ("{{steps?.order?.id}} {{steps?.['order']}}", '{{steps?.begin?.id}} {{steps?.["begin"]}}'),
        ("{{`n ${steps.order.id}`}}", "{{`n ${steps.begin.id}`}}"),
        ("{{'}}' + steps.order}}", "{{'}}' + steps.begin}}"),
        ("{{rows.map(row => steps.order[row])}}", "{{rows.map(row => steps.begin[row])}}"),
        ({"{{steps.order.key}}": ["{{steps.order}}", 1.5]}, {"{{steps.begin.key}}": ["{{steps.begin}}", 1.5]}),
    ],
)
def test_every_spelling_of_an_id_follows(before, after):
    assert output_after(before, {"order": "begin"}) == after


@pytest.mark.parametrize(
    "text",
    [
        "steps.order",
        "{{steps.order-check}} {{steps.orders}}",
        "{{'steps.order'}} {{data.steps.order}} {{steps[order]}} {{merged.order}}",
        "{{rows.map(steps => steps.order)}}",
        "{{steps.order +}}",
    ],
)
def test_what_only_looks_like_the_id_stays(text):
    assert output_after(text, {"order": "begin"}) == text


@pytest.mark.parametrize(
    ("label", "after"),
    [
        ("Pedido ñ", '{{@Pedido_ñ.id}} {{@"Pedido ñ"}} {{@Get_orders}}'),
        ("Paid?", '{{@"Paid?".id}} {{@"Paid?"}} {{@Get_orders}}'),
        ("", "{{steps.order.id}} {{steps.order}} {{@Get_orders}}"),
    ],
)
def test_a_label_is_written_so_that_it_parses(label, after):
    assert output_after("{{@Get_order.id}} {{@'Get order'}} {{@Get_orders}}", labels={"order": label}) == after


def test_a_field_is_a_path_and_the_value_beside_it_is_text():
    assert field_after("steps.order.id", {"order": "a.b"}) == {"field": 'steps["a.b"].id', "value": "steps.order.id"}
    assert field_after("@Get order.id", labels={"order": "Paid?"})["field"] == "steps.order.id"
    with pytest.raises(ValueError, match="cannot be written"):
        field_after("steps.order", {"order": "'\"."})


def test_a_label_taken_by_mistake_and_corrected_leaves_each_template_on_its_node():
    other = {"type": "end", "config": {"label": "Other"}}
    document = flow({"output": "{{@Get_order.id}} {{@Other.id}}"}, c=other)
    for label in ("Get_order", "Corrected"):
        document = rename_nodes(document, {}, {"c": label})
    assert document["modules"]["b"]["config"]["output"] == "{{@Get_order.id}} {{steps.c.id}}"


def test_connections_merges_and_the_start_follow_and_scripts_stay():
    def named(loop, side):
        route = {"field": "x", "value": 1, "nextModule": [side, "join"]}
        return {
            "start": loop,
            "modules": {
                loop: {"type": "Iterator", "config": {"nextModule": "fork", "errorPath": side}},
                "fork": {"type": "switch", "config": {"routes": [route]}},
                side: {"type": "code", "config": {"code": "'{{steps.a}}'", "nextModule": "join"}},
                "join": {"type": "merge", "config": {"iterator": loop, "_respondata": f"{{{{merged.{side}}}}}"}},
                "odd": None,
            },
        }

    assert json.dumps(rename_nodes(named("a", "b"), {"a": "b", "b": "a"}, {})) == json.dumps(named("b", "a"))


@pytest.mark.parametrize(("ids", "message"), [({"x": "y"}, "there is no node"), ({"b": "order"}, "two nodes")])
def test_a_rename_that_would_lose_a_node_is_refused(ids, message):
    with pytest.raises(ValueError, match=message):
        rename_nodes(flow({}), ids, {})


def test_templates_and_paths_read_the_same_value_under_any_name():
    random = Random(1)
    for _ in range(300):
        new_id, label = ("".join(random.choices('a1ñ -.?[]}"\\@$', k=random.randint(1, 4))) for _ in range(2))
        renames = {"order": new_id}, {"order": label}
        context = StaticContext(outputs={new_id: {"id": 7}}, nodeLabels={new_id: label})
        for text in ("{{steps.order.id}}", "{{steps?.order.id}}", "{{@Get_order.id}}", '{{@"Get order"["id"]}}'):
            assert compile_template(output_after(text, *renames)).render(context) == 7, renames
        for path in ("steps.order.id", "steps?.order.id", "@Get order.id"):
            assert compile_path(field_after(path, *renames)["field"]).render(context) == 7, renames


@pytest.mark.parametrize(
    "path", list(workflow_files(Path(__file__).parents[3] / "examples/workflows")), ids=lambda p: p.name
)
def test_an_example_is_valid_with_every_node_renamed(path):
    document = load_file(path, Limits())
    ids = {node_id: f"{node_id} 2" for node_id in document["modules"]}
    renamed = rename_nodes(document, ids, {node_id: f"{node_id}?" for node_id in ids})
    assert list(compile_workflow(renamed, Limits()).nodes) == list(ids.values())
