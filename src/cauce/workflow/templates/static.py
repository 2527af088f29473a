"""Rendering outside a run, from values given up front."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from random import Random
from urllib.parse import quote

from cauce.workflow.context import Level, StepSummary
from cauce.workflow.limits import Limits
from cauce.workflow.templates.library.instants import iso_from_ms
from cauce.workflow.templates.template import compile_template
from cauce.workflow.values import MISSING, Json, Missing

_RUN_ID = "00000000-0000-4000-8000-000000000000"
_default_limits = cache(Limits.read)


@dataclass
class StaticContext:
    """A `Context` for previews and for testing modules. `outputs` holds the finished nodes' data by id."""

    input: Json = None
    outputs: Mapping[str, Json] = field(default_factory=dict)
    nodeLabels: Mapping[str, str] = field(default_factory=dict)
    memoryVariables: Mapping[str, Json] = field(default_factory=dict)
    declared_variables: Collection[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    request: Json = None
    run: Json = None
    iteration: tuple[int, Json] | None = None
    now_ms: int = 0
    limits: Limits = field(default_factory=_default_limits)
    random: Random = field(default_factory=lambda: Random(0))
    workflowId: str = _RUN_ID
    traces: list[tuple[Level, str]] = field(default_factory=list)
    spent_steps: int = 0
    can_offload: bool = False
    loop_takes_datasets: bool = False

    def __post_init__(self) -> None:
        if self.run is None:
            started_at = iso_from_ms(self.now_ms)
            self.run = {"id": self.workflowId, "workflow": "preview", "startedAt": started_at, "scheduledAt": None}
            self.run["trigger"] = "api"

    @property
    def steps(self) -> Sequence[StepSummary]:
        return [{"nodeId": node_id, "data": data, "status": "success"} for node_id, data in self.outputs.items()]

    def output_of(self, node_id: str) -> Json | Missing:
        return self.outputs.get(node_id, MISSING)

    def finished_nodes(self) -> Sequence[str]:
        return list(self.outputs)

    def node_labelled(self, label: str) -> str | None:
        return next((node_id for node_id, text in self.nodeLabels.items() if text.replace(" ", "_") == label), None)

    def approval_url(self, key: str, choice: str, about: str = "") -> str:
        """A link of the right shape that approves nothing."""
        return f"https://cauce.invalid/approvals/{quote(key, safe='')}.{quote(choice, safe='')}"

    def trace(self, level: Level, message: str) -> None:
        self.traces.append((level, message))


def preview(
    text: Json,
    input: Json,
    steps: Mapping[str, Json],
    labels: Mapping[str, str],
    variables: Mapping[str, Json],
    limits: Limits,
) -> Json:
    """What a template would give now. `steps` and `labels` are by node id. Raises TemplateSyntaxError or NodeError."""
    now_ms = time.time_ns() // 1_000_000
    context = StaticContext(input, steps, labels, variables, variables, now_ms=now_ms, limits=limits, random=Random())
    return compile_template(text).render(context)
