"""Reads the run's data. Keys and indexes are all there is: no attribute of a Python object is ever looked up."""

from cauce.workflow.datasets import Dataset
from cauce.workflow.templates.binding import BINDABLE, Bound
from cauce.workflow.templates.errors import listing
from cauce.workflow.templates.meter import Evaluator, Meter
from cauce.workflow.templates.syntax import Member
from cauce.workflow.templates.values import UNDEFINED, Absent, Value, mismatch, missing, present
from cauce.workflow.values import MISSING, Json

_MAX_INDEX_DIGITS = 18


def member(meter: Meter, holder: Value, key: Value) -> Value:
    """`holder[key]`, or UNDEFINED."""
    if type(key) is list or type(key) is dict:
        raise mismatch("text or a number as a key", key)
    if type(holder) is list and type(key) is int:
        return holder[key] if 0 <= key < len(holder) else UNDEFINED
    name = meter.key(key)
    if type(holder) is dict:
        value = holder.get(name, UNDEFINED)
        return dataset.length if value is UNDEFINED and name == "length" and (dataset := Dataset.of(holder)) else value
    if type(holder) is list or type(holder) is str:
        if name == "length":
            return len(holder)
        if len(name) <= _MAX_INDEX_DIGITS and name.isdecimal() and int(name) < len(holder):
            return holder[int(name)]
    return UNDEFINED


def read_member(meter: Meter, holder: Value, key: Value, node: Member) -> Value:
    meter.charge(2)
    if type(key) is Absent and key.explain:
        return key
    value = member(meter, holder, key)
    if value is not UNDEFINED or node.optional:
        return value
    if type(holder) is Absent and holder.explain:
        return holder
    return missing(node.source, node.holder_source, holder)


def field(name: str) -> Evaluator:
    """A bare name: a declared variable, or else a field of the input."""
    read_variable = variable(name)

    def read(meter: Meter) -> Value:
        context = meter.context
        if name in context.declared_variables:
            return read_variable(meter)
        data = context.input
        if type(data) is dict and name in data:
            return data[name]
        value = member(meter, data, name)
        return missing(name, "the input", data) if value is UNDEFINED else value

    def read_if_bound(meter: Meter) -> Value:
        context: object = meter.context
        return context.names[name] if isinstance(context, Bound) and name in context.names else read(meter)

    return read_if_bound if name in BINDABLE else read


def variable(name: str) -> Evaluator:
    def read(meter: Meter) -> Value:
        variables = meter.context.memoryVariables
        if name in variables:
            return variables[name]
        return Absent(lambda: f"var.{name} is missing: the variables are {listing(variables) or 'none'}")

    return read


def output(meter: Meter, node_id: str, path: str) -> Value:
    context = meter.context
    value = context.output_of(node_id)
    if value is not MISSING:
        return value
    return Absent(lambda: f"{path} is missing: the finished nodes are {listing(context.finished_nodes()) or 'none'}")


def labelled(label: str) -> Evaluator:
    def read(meter: Meter) -> Value:
        context = meter.context
        node_id = context.node_labelled(label)
        if node_id is None:
            return Absent(
                lambda: f"@{label} is missing: the labels are {listing(context.nodeLabels.values()) or 'none'}"
            )
        return output(meter, node_id, f"@{label}")

    return read


def _all_outputs(meter: Meter) -> dict[str, Json]:
    node_ids = meter.context.finished_nodes()
    meter.charge(4 * len(node_ids))
    return meter.assembled({node_id: present(output(meter, node_id, node_id)) for node_id in node_ids})


def _all_variables(meter: Meter) -> dict[str, Json]:
    variables = meter.context.memoryVariables
    meter.charge(len(variables) // 4)
    return dict(variables)


def _environment(meter: Meter) -> dict[str, Json]:
    env = meter.context.env
    meter.charge(len(env))
    # Python keeps the bytes of a variable that are not UTF-8 as lone surrogates, which JSON cannot carry.
    return {name: value.encode(errors="replace").decode() for name, value in env.items() if name.isprintable()}


def _of_iteration(name: str, position: int) -> Evaluator:
    outside = Absent(lambda: f"{name} is missing: this node is not inside an iterator")

    def read(meter: Meter) -> Value:
        iteration = meter.context.iteration
        return outside if iteration is None else iteration[position]

    return read


ROOTS: dict[str, Evaluator] = {
    "_input": lambda meter: meter.context.input,
    "_index": _of_iteration("_index", 0),
    "_item": _of_iteration("_item", 1),
    "_request": lambda meter: meter.context.request,
    "_run": lambda meter: meter.context.run,
    "_env": _environment,
    "steps": _all_outputs,
    "var": _all_variables,
}
