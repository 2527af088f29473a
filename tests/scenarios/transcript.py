"""Words the engine's events as the lines of a scenario."""

import re
from functools import singledispatchmethod

from cauce.records import run_events as events
from cauce.records.admission import WindowClosed
from cauce.records.values import WaitKind
from tests.support.engine import START_MS

_SHOWN_CHARACTERS = 150


def _clock(time_ms):
    return f"{(time_ms - START_MS) / 1000:.0f}s"


class Transcript:
    def __init__(self):
        self._aliases = {}
        self._blobs = {}
        self._places = {}

    def id_of(self, alias):
        return next(id for id, each in self._aliases.items() if each == alias)

    def aliased(self, text):
        for id, alias in self._aliases.items():
            text = text.replace(id, alias)
        return re.sub(r"\w{8}(-\w{4}){3}-\w{12}", "(never started)", text)

    def place(self, run, step):
        return f"{self._aliases[run]} {self._places[run, step]}"

    def take(self, recorded):
        """Empties the list. Lines are grouped by run, since partitions keep no order among themselves."""
        started = [event for event in recorded if isinstance(event, events.RunStarted)]
        for event in sorted(started, key=lambda each: each.origin.parent.depth if each.origin.parent else 0):
            self._aliases.setdefault(event.run, f"r{len(self._aliases) + 1}")
        lines = [(self._aliases[event.run], line) for event in recorded if (line := self._line(event))]
        recorded.clear()
        return [f"{alias} {self.aliased(line)}" for alias, line in sorted(lines, key=lambda pair: int(pair[0][1:]))]

    def _data(self, run, payload):
        text = (payload if isinstance(payload, bytes) else self._blobs[run, payload]).decode()
        return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:30]}… ({len(text)} bytes)"

    def _step(self, event):
        self._places[event.run, event.step] = place = event.node + "".join(f"[{index}]" for index in event.path)
        return place

    @singledispatchmethod
    def _line(self, event):
        return None

    @_line.register
    def _(self, event: events.BlobStored):
        self._blobs[event.run, event.number] = event.json
        return f"stores {len(event.json)} bytes"

    @_line.register
    def _(self, event: events.RunStarted):
        return f"starts {event.workflow} v{event.version}" + (", queued" if event.queued else "")

    @_line.register
    def _(self, event: WindowClosed):
        return f"has gathered {self._data(event.run, event.input)}"

    @_line.register
    def _(self, event: events.RunResumed):
        return f"resumes on v{event.version}"

    @_line.register
    def _(self, event: events.StepCompleted):
        return self._step(event) + ("" if event.output is None else f" = {self._data(event.run, event.output)}")

    @_line.register
    def _(self, event: events.StepOpened):
        waiting = event.waiting
        if waiting.kind is WaitKind.LOOP:
            return f"{self._step(event)} loops"
        what = " ".join(filter(None, (waiting.kind, waiting.name, waiting.key)))
        return f"{self._step(event)} awaits {what}" + (f" until {_clock(waiting.due_ms)}" if waiting.due_ms else "")

    @_line.register
    def _(self, event: events.StepFailed):
        line = f"{self._step(event)} fails {event.failure.type}: {event.failure.message}"
        return line + (f"; again at {_clock(event.retry_ms)}" if event.retry_ms else "")

    @_line.register
    def _(self, event: events.StepInterrupted):
        return f"{self._places[event.run, event.step]} is interrupted"

    @_line.register
    def _(self, event: events.Traced):
        return f"{event.node} logs {event.level} {event.message}".strip()

    @_line.register
    def _(self, event: events.RunResponded):
        return f"answers {event.answer.status} {event.answer.body.decode()}"

    @_line.register
    def _(self, event: events.RunEnded):
        if event.failure is not None:
            return f"ends in {event.failure.type}" + ("" if event.failure.node else f": {event.failure.message}")
        return f"ends, {event.status}: {self._data(event.run, event.output)}"
