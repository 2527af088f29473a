"""A run's wait for its throttle, and the window in which it gathers inputs."""

from msgspec.structs import replace

from cauce.engine.appliers.blobs import appended
from cauce.engine.appliers.registry import applier
from cauce.engine.state.tables import Tables
from cauce.engine.state.values import Pages, Run, SlotClaim, Window
from cauce.records.admission import CloseWindow, ThrottleRequested, WindowClosed, WindowJoined
from cauce.records.values import ROOT_SCOPE


@applier
def throttle_requested(tables: Tables, event: ThrottleRequested) -> None:
    claim = SlotClaim(event.home, event.pool, event.ticket)
    tables.runs.put(event.run, replace(tables.runs[event.run], throttle=claim))


@applier
def window_joined(tables: Tables, event: WindowJoined) -> None:
    window = tables.windows[event.key] if tables.runs[event.run].window else Window(event.run, Pages(), 0, 0, 0)
    if window.due_ms != event.due_ms:
        if window.due_ms:
            tables.clear_timer(window.due_ms, f"window/{event.run}")
        tables.set_timer(event.due_ms, f"window/{event.run}", CloseWindow(event.run, event.due_ms))
    inputs = appended(tables, event.run, Pages() if event.replaces else window.inputs, (0, event.input, True))
    tables.windows.put(
        event.key, Window(event.run, inputs, window.count + 1, window.size_bytes + event.size_bytes, event.due_ms)
    )
    tables.runs.put(event.run, replace(tables.runs[event.run], window=event.key))


@applier
def window_closed(tables: Tables, event: WindowClosed) -> None:
    run, root = tables.runs[event.run], tables.scopes[key := f"{event.run}/{ROOT_SCOPE}"]
    discard_window(tables, event.run, run)
    tables.runs.put(event.run, replace(run, input=event.input, window=""))
    tables.scopes.put(key, replace(root, queue=(replace(root.queue[0], data=event.input),), last=event.input))


def discard_window(tables: Tables, id: str, run: Run) -> None:
    if run.window:
        tables.clear_timer(tables.windows[run.window].due_ms, f"window/{id}")
        tables.windows.delete(run.window)
