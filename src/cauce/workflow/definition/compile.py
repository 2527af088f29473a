"""Checks a definition and turns it into a Workflow."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from cauce.workflow.config import Location, Mistakes, NodeConfig, Surroundings
from cauce.workflow.definition.graph import Graph, Loop
from cauce.workflow.definition.input_schema import InputCheck, accept_any_input, compile_input_schema
from cauce.workflow.definition.load import check_limits, spend_on_values
from cauce.workflow.definition.outline import NodeOutline, Outline
from cauce.workflow.definition.problems import (
    DefinitionError,
    DuplicateKeys,
    Problem,
    explain,
    keys_of,
    refusal,
    too_complex,
)
from cauce.workflow.definition.survey import BeforeAnyNode, Survey
from cauce.workflow.definition.workflow import Node, Workflow
from cauce.workflow.effort import TooComplex, budgeted_reading, reading_limits
from cauce.workflow.levels import Feature, features_in
from cauce.workflow.limits import Limits
from cauce.workflow.module import Module, Shape
from cauce.workflow.pins import Connectors, split_pins
from cauce.workflow.registry import builtin_modules, installed_modules
from cauce.workflow.trigger import Trigger, trigger_types
from cauce.workflow.values import Json
from cauce.workflow.wording import show

ModelT = TypeVar("ModelT", bound=BaseModel)
Modules = Mapping[str, Module[Any]]

_TOOLS = "$tools"
"""Among the pins, where no connector can have this name."""


def compile_workflow(
    document: Json, limits: Limits, modules: Modules | None = None, connectors: Connectors | None = None
) -> Workflow:
    """Raises DefinitionError with every mistake. `modules`, by lower-case type, replaces the installed ones."""
    check_definition_limits(document, limits)
    compiler = _Compiler(document, installed_modules() if modules is None else modules, connectors or {})
    try:
        with budgeted_reading(limits):
            spend_on_values(document)
            return compiler.compile()
    except TooComplex as error:
        raise too_complex(error, compiler._problems) from None


def compile_deployed(document: Json, modules: Modules | None = None) -> Workflow:
    """For a definition that passed its checks once. No limit applies, and a node that cannot be run is `lacking`."""
    written, pinned = split_pins(document)
    return _Compiler(written, installed_modules() if modules is None else modules, pinned, deployed=True).compile()


def check_definition_limits(document: Json, limits: Limits) -> None:
    check_limits(document, limits)
    if not isinstance(document, dict):
        raise refusal(f'expected an object with "name", "start" and "modules", found {show(document)}')
    if (count := len(_object(document, "modules"))) > limits.max_nodes:
        raise DefinitionError([Problem("modules", f"{count:,} nodes exceed {limits.describe('max_nodes')}")])


def features_of(workflow: Workflow) -> Iterator[Feature]:
    """Each use of a key, a value or a module type that came after level 1."""
    yield from features_in(workflow.options, ())
    for id, node in workflow.nodes.items():
        if node.module.format_level > 1 and not node.implied_by:
            yield Feature(node.module.format_level, ("modules", id, "type"))
        yield from features_in(node.config, ("modules", id, "config"))


def load_workflow(load: Callable[[], Json], limits: Limits, connectors: Connectors | None = None) -> Workflow:
    """Compiles what `load` reads, and reports its duplicate keys together with its other mistakes."""
    try:
        return compile_workflow(load(), limits, connectors=connectors)
    except DuplicateKeys as duplicates:
        try:
            compile_workflow(duplicates.document, limits, connectors=connectors)
        except DefinitionError as others:
            raise DefinitionError([*duplicates.problems, *others.problems]) from None
        raise


class _Compiler:
    def __init__(
        self, document: dict[str, Json], modules: Modules, connectors: Connectors, *, deployed: bool = False
    ) -> None:
        self._deployed = deployed
        self._document = document
        self._modules = modules
        self._entries = dict(_object(document, "modules"))
        self._types = {node_id: _text(entry, "type").strip().lower() for node_id, entry in self._entries.items()}
        self._known = {node_id: modules[kind] for node_id, kind in self._types.items() if kind in modules}
        labels = {node_id: _text(_object(entry, "config"), "label") for node_id, entry in self._entries.items()}
        self._labels = {node_id: label for node_id, label in labels.items() if label}
        self._has_memory = "variables" in document or any(module.uses_memory for module in self._known.values())
        variables = _object(document, "variables") if self._has_memory else None
        self._survey = Survey(self._entries, self._labels, variables, connectors)
        self._survey.as_tool = self._as_tool
        self._problems: list[Problem] = []
        self._edges: dict[str, tuple[str, ...]] = {}

    def compile(self) -> Workflow:
        outline = self._validate(Outline, self._document, (), BeforeAnyNode(self._survey.pins))
        if (start := _text(self._document, "start")) and start not in self._entries:
            self._report(("start",), self._survey.no_such_node(start))
        check_input = self._input_check()
        nodes = {node.id: node for order, node_id in enumerate(self._entries) if (node := self._node(node_id, order))}
        nodes |= self._implied(len(nodes))
        graph = self._graph(nodes)
        written = _object(self._document, "triggers")
        triggers = {id: trigger for id in written if (trigger := self._trigger(id, written[id], start))}
        if outline is None or graph is None or self._problems:
            raise DefinitionError(self._problems)
        reads_context = any(not node.builtin or node.config.reads_context() for node in nodes.values())
        return Workflow(
            name=outline.name,
            start=outline.start,
            nodes=nodes,
            graph=graph,
            options=outline,
            triggers=triggers,
            labels=self._labels,
            nodes_by_label={label: ids[0] for label, ids in self._survey.labelled.items() if len(ids) == 1},
            reads_memory=self._has_memory and (reads_context or self._survey.reads_variables),
            reads_context=reads_context,
            check_input=check_input,
            document=self._document,
            operations=self._survey.pins.used,
        )

    def _node(self, node_id: str, order: int) -> Node | None:
        entry, kind = self._entries[node_id], self._types[node_id]
        self._check_outline(node_id, entry)
        earlier_problems = len(self._problems)
        raw = _object(entry, "config")
        module = self._modules.get(kind)
        if module is None:
            if isinstance(entry, dict) and isinstance(entry.get("type"), str | int | float):
                message = f"unknown type {show(entry['type'])}{self._survey.suggest(kind, self._modules)}"
                self._report(("modules", node_id, "type"), message)
            raw = {key: raw[key] for key in keys_of(NodeConfig) if key in raw}
        model, self._survey.node_id = module.config if module else NodeConfig, node_id
        config = self._validate(model, raw, ("modules", node_id, "config"), self._survey)
        self._edges[node_id] = self._survey.take_targets()
        if module is None or config is None:
            return self._lacking(node_id, order, earlier_problems) if self._deployed else None
        branches = frozenset(module.branches(config)) if module.branches else frozenset[str]()
        # What runs in a scope of its own is no way on from here, for the joins and loops around.
        apart = branches.difference(config.next_module, config.error_path)
        self._edges[node_id] = tuple(target for target in self._edges[node_id] if target not in apart)
        builtin = builtin_modules().get(kind) is module
        return Node(node_id, order, module, config, frozenset(self._edges[node_id]), builtin, branches)

    def _implied(self, order: int) -> dict[str, Node]:
        implied = self._survey.implied
        for node_id, (owner, entry) in implied.items():
            if node_id in self._entries:
                self._report(("modules", node_id), f"{show(owner)} needs this id for a node of its own; rename it")
            self._entries[node_id], self._types[node_id] = entry, entry["type"]
        nodes = (self._node(node_id, number) for number, node_id in enumerate(implied, order))
        return {node.id: replace(node, implied_by=implied[node.id][0]) for node in nodes if node}

    def _as_tool(self, node_id: str) -> Json:
        """It is pinned, since a stored definition has its operations without their prose and schemas."""
        pins, module = self._survey.pins, self._known.get(node_id)
        if module is None or module.as_tool is None:
            return None
        pinned = pins.available.get(_TOOLS, {})
        if described := pinned.get(node_id) or module.as_tool(_object(self._entries[node_id], "config"), pins):
            pins.keep(_TOOLS, node_id, described)
        return described

    def _lacking(self, node_id: str, order: int, earlier_problems: int) -> Node | None:
        """Enough of the node to take the outcome of a step that is open, and to tell what it may lead to."""
        reason = "; ".join(problem.message for problem in self._problems[earlier_problems:])
        del self._problems[earlier_problems:]
        raw, kind = _object(self._entries[node_id], "config"), self._types[node_id]
        common = {key: raw[key] for key in keys_of(NodeConfig) if key in raw}
        config = self._validate(NodeConfig, common, ("modules", node_id, "config"), self._survey)
        self._survey.take_targets()
        self._edges[node_id] = tuple(dict.fromkeys(text for text in _texts(raw) if text in self._entries))
        module = Module(type=kind, config=NodeConfig, run=lambda *_: None)
        targets = frozenset(self._edges[node_id])
        return None if config is None else Node(node_id, order, module, config, targets, False, lacking=reason)

    def _trigger(self, id: str, written: Json, start: str) -> Trigger | None:
        types, location = trigger_types(), ("triggers", id)
        if (type := types.get(kind := _text(written, "type").strip().lower())) is None:
            self._report((*location, "type"), f"expected one of {', '.join(types)}, found {show(kind or None)}")
            return None
        if (config := self._validate(type.config, written, location, BeforeAnyNode(self._survey.pins))) is None:
            return None
        if config.start is not None and config.start not in self._entries:
            self._report((*location, "start"), self._survey.no_such_node(config.start))
        return Trigger(type, config, config.start or start)

    def _check_outline(self, node_id: str, entry: Json) -> None:
        if isinstance(entry, dict) and (unknown := entry.keys() - NodeOutline.model_fields.keys()):
            module = self._modules.get(self._types[node_id])
            misplaced = [key for key in keys_of(module.config if module else NodeConfig) if key in unknown]
            for key in misplaced:
                self._report(("modules", node_id, key), f'the key {show(key)} belongs inside "config"')
            entry = {key: value for key, value in entry.items() if key not in misplaced}
        self._validate(NodeOutline, entry, ("modules", node_id), None)

    def _graph(self, nodes: Mapping[str, Node]) -> Graph | None:
        iterators = dict.fromkeys(node_id for node_id, module in self._known.items() if module.shape is Shape.LOOP)
        merges = [node_id for node_id, module in self._known.items() if module.shape is Shape.JOIN]
        named_by = self._named_closers(iterators, merges)
        if any(node_id not in nodes for node_id in iterators):
            return None
        configs = {node_id: nodes[node_id].config for node_id in iterators}
        loops = {
            node_id: Loop(config.next_module, config.error_path, config.continue_on_error, named_by.get(node_id))
            for node_id, config in configs.items()
        }
        graph = Graph(self._edges, loops, merges)
        for iterator, message in graph.mistakes():
            self._report(("modules", iterator, "config", "nextModule"), message)
        return graph

    def _named_closers(self, iterators: Mapping[str, None], merges: list[str]) -> dict[str, str]:
        named_by: dict[str, str] = {}
        for merge in merges:
            iterator = _text(_object(self._entries[merge], "config"), "iterator")
            location = ("modules", merge, "config", "iterator")
            if iterator in named_by:
                self._report(location, f"{show(iterator)} is already closed by the merge {show(named_by[iterator])}")
            elif iterator in iterators:
                named_by[iterator] = merge
            elif iterator:
                self._report(
                    location, f"there is no iterator {show(iterator)}{self._survey.suggest(iterator, iterators)}"
                )
        return named_by

    def _input_check(self) -> InputCheck:
        try:
            if (schema := self._document.get("inputSchema")) is not None:
                return compile_input_schema(schema, reading_limits())
        except Mistakes as error:
            for location, message in error.found:
                self._report(("inputSchema", *location), message)
        return accept_any_input

    def _validate(
        self, model: type[ModelT], value: Json, location: Location, surroundings: Surroundings | None
    ) -> ModelT | None:
        try:
            return model.model_validate(value, context=surroundings)
        except ValidationError as error:
            self._problems += explain(error, model, location)
            return None

    def _report(self, location: Location, message: str) -> None:
        self._problems.append(Problem.at(location, message))


def _object(parent: Json, key: str) -> dict[str, Json]:
    """Like `_text`, it reads a part that may be wrong, which that part's own check reports."""
    value = parent.get(key) if isinstance(parent, dict) else None
    return value if isinstance(value, dict) else {}


def _text(parent: Json, key: str) -> str:
    value = parent.get(key) if isinstance(parent, dict) else None
    return str(value) if type(value) in (str, int, float) else ""


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _texts(child)
    elif type(value) in (str, int):
        yield str(value)
