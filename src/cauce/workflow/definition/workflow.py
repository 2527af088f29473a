"""A checked definition, in the form that the engine and the gateway use."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from cauce.workflow.definition.graph import Graph
from cauce.workflow.definition.input_schema import InputCheck
from cauce.workflow.definition.options import WorkflowOptions
from cauce.workflow.definition.problems import Problem
from cauce.workflow.module import Module
from cauce.workflow.pins import Connectors, with_pins
from cauce.workflow.trigger import Trigger
from cauce.workflow.values import Json


@dataclass(frozen=True, slots=True)
class Node:
    id: str
    order: int
    """Its position in `modules`."""
    module: Module[Any]
    config: Any
    """An instance of `module.config`."""
    targets: frozenset[str]
    """Every node that the config names as a next one, on any path."""
    builtin: bool
    branches: frozenset[str] = frozenset()
    """The nodes at which it may start scopes of their own."""
    lacking: str = ""
    """Why this process cannot run the node of a definition that was deployed, if it cannot."""
    implied_by: str = ""
    """The node whose config stands for it, if the definition does not hold it."""
    left_out: bool = False
    """A draft run that ends with another node does not need it."""
    last: bool = False
    """A draft run ends once this has finished."""
    ordinary: bool = field(init=False)
    """Nothing but its module's result decides what follows a success."""

    def __post_init__(self) -> None:
        config = self.config
        special = self.lacking or self.left_out or self.last or self.module.tracing
        flagged = special or config.require_output or config.respond_data or config.stop_flow
        object.__setattr__(self, "ordinary", not flagged)


@dataclass(frozen=True, slots=True)
class Workflow:
    name: str
    start: str
    nodes: Mapping[str, Node]
    graph: Graph
    options: WorkflowOptions
    triggers: Mapping[str, Trigger]
    labels: Mapping[str, str]
    """Labels by node id."""
    nodes_by_label: Mapping[str, str]
    """Node ids by label, with spaces as `_`."""
    reads_memory: bool
    """It has memory variables, and a template or a module may read them, so a run loads them first."""
    reads_context: bool
    """A module may read `context.steps`, so a run keeps that list."""
    check_input: InputCheck
    """The path and message of each way in which an input fails `inputSchema`."""
    document: Json
    """The definition as it was written."""
    operations: Connectors
    """Those that it calls."""

    def stored(self) -> bytes:
        """What an engine is given."""
        return with_pins(self.document, self.operations)

    def inputs_in(self, input: bytes) -> list[bytes]:
        """The starts that the input of a tried run stands for. With `batch`, a list is the whole batch."""
        if self.options.batch is None or not input.lstrip().startswith(b"["):
            return [input]
        return [bytes(each) for each in msgspec.json.decode(input, type=list[msgspec.Raw])]

    def lacks(self) -> list[Problem]:
        """Of the nodes that this process cannot run."""
        return [Problem.at(("modules", id), node.lacking) for id, node in self.nodes.items() if node.lacking]
