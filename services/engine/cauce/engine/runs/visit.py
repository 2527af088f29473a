"""One attempt at one node. It is also the `Context` that the node's module and templates see."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from random import Random

from cauce.engine.runs import links
from cauce.engine.runs.live import INLINE_BYTES, LiveRun
from cauce.engine.state.values import OpenStep, Scope, Token
from cauce.records.names import local_name
from cauce.records.run_events import TAKEN_BEFORE, Traced
from cauce.records.triggers import started_by
from cauce.records.values import Payload, StepRef
from cauce.workflow.context import Level, StepSummary
from cauce.workflow.definition.batches import takes_datasets
from cauce.workflow.definition.workflow import Node
from cauce.workflow.effort import spend
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.values import MISSING, Json, Missing, loads

_SEED_BYTES = 16
_DECODED_PER_STEP = 100
_TRACE_CHARACTERS = 16_384


class Visit:
    __slots__ = (
        "_decoded", "_random", "attempt", "declared_variables", "input", "limits", "live", "node", "now_ms", "output",
        "payload", "scope", "scope_id", "seed", "spent_steps", "started_ms", "step", "took",
    )  # fmt: skip

    def __init__(self, live: LiveRun, scope_id: int, scope: Scope, node: Node, took: int, payload: Payload) -> None:
        result = live.work.result
        self.live = live
        self.scope_id = scope_id
        self.scope = scope
        self.node = node
        self.took = took
        self.payload = payload
        """The input, as stored."""
        self.input: Json = None
        """The input as a value, once `load_input` has been called."""
        self.output: Payload | None = None
        self.step = result.position
        self.attempt = 1
        self.now_ms = self.started_ms = result.now_ms
        self.limits: Limits = live.limits
        self.declared_variables: Collection[str] = live.workflow.options.variables
        self.seed = b""
        self.spent_steps = 0
        self._random: Random | None = None
        self._decoded: dict[Payload, Json] | None = None

    @classmethod
    def reopened(cls, live: LiveRun, scope_id: int, scope: Scope, step_id: int, step: OpenStep) -> "Visit":
        visit = cls(live, scope_id, scope, live.workflow.nodes[step.token.node], TAKEN_BEFORE, step.token.data)
        visit.step, visit.attempt, visit.seed = step_id, step.attempt, step.seed
        visit.now_ms, visit.started_ms = step.clock_ms, step.started_ms
        return visit

    def move_to(self, node: Node, payload: Payload) -> None:
        """Become the first attempt at the next node of the same branch."""
        self.node, self.payload, self.step = node, payload, self.live.work.result.position
        self.seed, self.spent_steps = b"", 0
        self._random = self._decoded = None

    @property
    def ref(self) -> StepRef:
        return StepRef(self.live.id, self.scope_id, self.step, self.attempt)

    @property
    def path(self) -> tuple[int, ...]:
        return self.scope.frame.path if self.scope.frame else ()

    @property
    def token(self) -> Token:
        """As it was when `scope` was read. A merge has none."""
        return self.scope.open[self.step].token if self.took == TAKEN_BEFORE else self.scope.queue[self.took]

    @property
    def deadline_ms(self) -> int:
        """Of this attempt; 0 for none."""
        timeout_ms: int | None = self.node.config.timeout_ms
        return self.started_ms + timeout_ms if timeout_ms else 0

    def timeout(self, retryable: bool) -> NodeError:
        waited_s = (self.live.work.result.now_ms - self.started_ms) / 1000
        return NodeError(ErrorType.TIMEOUT, f"the node passed its timeout, after {waited_s:g} s", retryable=retryable)

    def refreshed(self) -> "Visit":
        """After an event that changed its open step."""
        self.scope = self.live.scope(self.scope_id)
        return self

    def load_input(self) -> Json:
        self.input = self.live.value(self.payload, self.node.builtin)
        return self.input

    @property
    def workflowId(self) -> str:
        return local_name(self.live.id)

    @property
    def steps(self) -> Sequence[StepSummary]:
        trails = [scope.trail for scope in self._scopes() if scope.trail is not None]
        items = [item for trail in reversed(trails) for item in self.live.items_of(trail)]
        outputs = self.live.json_of_each([output for _, output, _ in items])
        return [
            {"nodeId": str(node), "data": loads(output), "status": "success" if succeeded else "error"}
            for (node, _, succeeded), output in zip(items, outputs, strict=True)
        ]

    @property
    def nodeLabels(self) -> Mapping[str, str]:
        return self.live.workflow.labels

    @property
    def memoryVariables(self) -> Mapping[str, Json]:
        return _Memory(self.live.tables.memories[self.live.id] if self.live.header.has_memory else {}, self._read)

    @property
    def env(self) -> Mapping[str, str]:
        return self.live.work.env_of(self.live.header.workflow)

    @property
    def request(self) -> Json:
        return self._read(self.live.header.origin.request)

    @property
    def run(self) -> Json:
        header = self.live.header
        return {
            "id": self.workflowId,
            "workflow": local_name(header.workflow),
            "startedAt": iso_time(header.started_ms),
            "trigger": header.trigger or started_by(header.origin),
            "scheduledAt": iso_time(header.origin.scheduled_ms) if header.origin.scheduled_ms else None,
        }

    @property
    def iteration(self) -> tuple[int, Json] | None:
        frame = self.scope.frame
        return None if frame is None else (frame.path[-1], self._read(frame.item))

    @property
    def random(self) -> Random:
        if self._random is None:
            self.seed = self.seed or self.live.work.environment.random.randbytes(_SEED_BYTES)
            self._random = Random(self.seed)
        return self._random

    @property
    def can_offload(self) -> bool:
        work = self.live.work
        return work.environment.offloads and work.context.level > 1

    @property
    def loop_takes_datasets(self) -> bool:
        return takes_datasets(self.live.workflow, self.node.id)

    def output_of(self, node_id: str) -> Json | Missing:
        if node_id == self.node.id and self.output is not None:
            return self._read(self.output)
        for scope in self._scopes():
            if (output := scope.outputs.get(node_id)) is not None:
                return self._read(output)
        return MISSING

    def finished_nodes(self) -> Sequence[str]:
        return list(dict.fromkeys(node for scope in reversed(list(self._scopes())) for node in scope.outputs))

    def node_labelled(self, label: str) -> str | None:
        return self.live.workflow.nodes_by_label.get(label)

    def approval_url(self, key: str, choice: str, about: str = "") -> str:
        return links.choice_url(self.live, key, choice, about)

    def trace(self, level: Level, message: str) -> None:
        # A plug-in may pass anything, and an event with a field of the wrong type could never be read back.
        live, work = self.live, self.live.work
        live.emit(line := Traced(live.id, self.step, self.node.id, str(level), str(message)[:_TRACE_CHARACTERS]))
        work.result.append_post_commit_task(partial(work.environment.observer.line_written, live.header, line))

    def _read(self, payload: Payload) -> Json:
        """A template may read the same large value thousands of times, so each is decoded and paid for once."""
        if isinstance(payload, bytes) and len(payload) <= INLINE_BYTES:
            return loads(payload)
        if self._decoded is None:
            self._decoded = {}
        if payload not in self._decoded:
            spend(self, len(self.live.json(payload)) // _DECODED_PER_STEP)
            self._decoded[payload] = self.live.value(payload, self.node.builtin)
        return self._decoded[payload]

    def _scopes(self) -> Iterator[Scope]:
        """This one, then those around it."""
        yield (scope := self.scope)
        while scope.frame is not None:
            yield (scope := self.live.scope(scope.frame.parent))


class _Memory(Mapping[str, Json]):
    """Decodes only the variables that are read."""

    def __init__(self, values: Mapping[str, bytes], read: Callable[[bytes], Json]) -> None:
        self._values = values
        self._read = read

    def __getitem__(self, key: str) -> Json:
        return self._read(self._values[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def iso_time(time_ms: int) -> str:
    return datetime.fromtimestamp(time_ms / 1000, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
