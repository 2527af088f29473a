"""`debounce` and `batch`. The first input of a key starts a run, which stays queued while its window takes in more.

All of a workflow's windows are on the partition of its name, so that no gateway needs to render a key.
"""

from msgspec.structs import replace

from cauce.engine.runs.live import LiveRun
from cauce.engine.state.tables import digest
from cauce.engine.work import Work
from cauce.records.admission import WindowClosed, WindowJoined
from cauce.records.commands import StartRun
from cauce.records.routing import compound_key
from cauce.records.values import Payload
from cauce.workflow.definition.options import Batch, Debounce
from cauce.workflow.definition.workflow import Workflow
from cauce.workflow.templates import StaticContext
from cauce.workflow.values import loads

_BRACKETS = len("[]")


def window_key(work: Work, command: StartRun, trigger: str, gathering: Debounce | Batch) -> str:
    """Raises NodeError."""
    environment, key = work.environment, ""
    if gathering.key is not None:
        context = StaticContext(
            loads(command.input), env=environment.env, request=loads(command.origin.request),
            now_ms=work.result.now_ms, limits=environment.limits,
        )  # fmt: skip
        key = gathering.key.render_text(context)
    # Triggers may have first nodes of their own.
    return digest(compound_key(command.workflow, compound_key(trigger, key)))


def as_gathered(command: StartRun, workflow: Workflow) -> StartRun:
    """For a run that is tried or played, and so passes no window."""
    if workflow.options.batch is None:
        return command
    return replace(command, input=b"[%b]" % b",".join(workflow.inputs_in(command.input)))


def has_room(live: LiveRun, version: int, input: bytes) -> bool:
    run, window = live.header, live.tables.windows[live.header.window]
    if run.version != version or window.due_ms <= live.work.result.now_ms:
        return False
    size_bytes = window.size_bytes + window.count + len(input) + _BRACKETS
    return live.workflow.options.batch is None or size_bytes <= live.limits.max_payload_bytes


def join(live: LiveRun, key: str, input: Payload) -> bool:
    """True if that has filled it."""
    gathering, opened_ms, now_ms = live.workflow.options.gathering, live.header.started_ms, live.work.result.now_ms
    assert gathering is not None
    if isinstance(gathering, Batch):
        live.emit(WindowJoined(live.id, key, input, len(live.json(input)), False, opened_ms + gathering.wait_ms))
        return live.tables.windows[key].count >= gathering.size
    due_ms = now_ms + gathering.wait_ms
    if gathering.max_wait_ms is not None:
        due_ms = min(due_ms, opened_ms + gathering.max_wait_ms)
    live.emit(WindowJoined(live.id, key, input, 0, True, due_ms))
    return False


def close(live: LiveRun, batched: bool) -> None:
    inputs = [payload for _, payload, _ in live.items_of(live.tables.windows[live.header.window].inputs)]
    live.emit(
        WindowClosed(live.id, live.store(b"[%b]" % b",".join(live.json_of_each(inputs))) if batched else inputs[-1])
    )
