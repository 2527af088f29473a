"""What a module, and the templates in its config, can see of the run."""

from collections.abc import Collection, Mapping, Sequence
from random import Random
from typing import Literal, Protocol, TypedDict

from cauce.workflow.limits import Limits
from cauce.workflow.values import Json, Missing

Level = Literal["TRACE", "DEBUG", "INFO", "WARN", "ERROR"]


class StepSummary(TypedDict):
    nodeId: str
    data: Json
    status: Literal["success", "error"]


class Context(Protocol):
    """Valid during one call of a module. Values are fetched when asked for, and must not be changed.

    Fetching may interrupt the module with an exception that is no `Exception`. Let it pass: the module is
    called again once the value has been loaded.
    """

    spent_steps: int
    """What the node's templates and conditions have cost so far. Only they change it."""

    @property
    def workflowId(self) -> str:
        """The run's id."""

    @property
    def steps(self) -> Sequence[StepSummary]:
        """The finished steps of this iteration and of those around it. Empty unless the config `reads_context`."""

    @property
    def nodeLabels(self) -> Mapping[str, str]:
        """Labels by node id."""

    @property
    def memoryVariables(self) -> Mapping[str, Json]: ...

    @property
    def input(self) -> Json: ...

    @property
    def limits(self) -> Limits: ...

    @property
    def declared_variables(self) -> Collection[str]:
        """The names under the workflow's `variables` key."""

    @property
    def env(self) -> Mapping[str, str]:
        """The engine's `CAUCE_ENV_*` variables, without that prefix."""

    @property
    def request(self) -> Json:
        """`{method, headers, query}`, or None unless a webhook started the run."""

    @property
    def run(self) -> Json:
        """`{id, workflow, startedAt, trigger, scheduledAt}`."""

    @property
    def iteration(self) -> tuple[int, Json] | None:
        """The innermost iteration's index and item."""

    @property
    def now_ms(self) -> int:
        """When this visit to the node began. The only clock that a module may read."""

    @property
    def random(self) -> Random:
        """Seeded for this visit to the node. The only randomness that a module may use."""

    @property
    def can_offload(self) -> bool:
        """Whether a module that `offloads` may give an effect. Not in a test, nor while older engines may get it."""

    @property
    def loop_takes_datasets(self) -> bool:
        """For a loop's node: whether its iterations could not tell a batch that is a dataset from a list."""

    def output_of(self, node_id: str) -> Json | Missing:
        """The node's latest output, as seen from this iteration."""

    def finished_nodes(self) -> Sequence[str]:
        """The nodes for which `output_of` has a value."""

    def node_labelled(self, label: str) -> str | None:
        """The id of the node whose label, with spaces as `_`, is this."""

    def approval_url(self, key: str, choice: str, about: str = "") -> str: ...

    def trace(self, level: Level, message: str) -> None:
        """Add a line to the run's traces."""
