"""Checks what configs refer to against the rest of their definition, and notes what they use."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping

from cauce.workflow.pins import Connectors, Pins
from cauce.workflow.templates import Template
from cauce.workflow.values import Json
from cauce.workflow.wording import show, suggest

# Finding the nearest name compares it with every other, which thousands of mistakes must not multiply.
_MAX_COMPARISONS = 50_000


class Survey:
    """Implements `Surroundings` for the nodes of one definition."""

    def __init__(
        self,
        node_ids: Collection[str],
        labels: Mapping[str, str],
        variables: Collection[str] | None,
        connectors: Connectors,
    ) -> None:
        """`variables` are the declared ones, or None if the workflow has no memory."""
        self.pins = Pins(connectors, self.suggest)
        self.targets: dict[str, None] = {}
        """Those met since `take_targets`, in order."""
        self.node_id = ""
        """Of the node whose config is being read."""
        self.implied: dict[str, tuple[str, Json]] = {}
        """Nodes that a config adds to the definition, by id: each with the node that implies it, and its entry."""
        self.as_tool: Callable[[str], Json] = lambda node_id: None
        self.reads_variables = False
        self.labelled: dict[str, list[str]] = defaultdict(list)
        for node_id, label in labels.items():
            self.labelled[label.replace(" ", "_")].append(node_id)
        self._node_ids = node_ids
        self._variables = variables
        self._comparisons = 0

    def take_targets(self) -> tuple[str, ...]:
        targets, self.targets = tuple(self.targets), {}
        return targets

    def check_target(self, node_id: str) -> Iterator[str]:
        if node_id in self._node_ids:
            self.targets[node_id] = None
        else:
            yield self.no_such_node(node_id)

    def check_references(self, template: Template) -> Iterator[str]:
        references = template.references
        yield from (self.no_such_node(node) for node in sorted(references.nodes) if node not in self._node_ids)
        for label in sorted(references.labels):
            if label not in self.labelled:
                yield f"no node has the label {show(label)}{self.suggest(label, self.labelled)}"
            elif len(nodes := self.labelled[label]) > 1:
                yield f"the label {show(label)} is on several nodes, {show(nodes)}; rename one or use steps.ID"
        if self._variables is not None:
            self.reads_variables |= references.reads_variables or any(n in self._variables for n in references.names)
        elif references.reads_variables:
            yield '"var" is read, but the workflow has no memory; declare its variables under "variables"'

    def no_such_node(self, node_id: str) -> str:
        return f"there is no node {show(node_id)}{self.suggest(node_id, self._node_ids)}"

    def suggest(self, name: object, valid: Collection[str]) -> str:
        self._comparisons += len(valid)
        return suggest(name, valid) if self._comparisons <= _MAX_COMPARISONS else ""


class BeforeAnyNode:
    """Implements `Surroundings` for the workflow's own keys, whose templates are rendered before a run starts."""

    def __init__(self, pins: Pins) -> None:
        self.pins = pins

    def check_target(self, node_id: str) -> Iterator[str]:
        yield f"no node can be named here, found {show(node_id)}"

    def check_references(self, template: Template) -> Iterator[str]:
        references = template.references
        if references.nodes or references.labels or references.reads_any_node or references.reads_variables:
            yield "this is rendered before the run starts, so it cannot read nodes or memory variables"
