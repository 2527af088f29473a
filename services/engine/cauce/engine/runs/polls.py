"""A poll is a draft run of one node, on its trigger's own partition, so it pages, waits and retries as any node does.

When it ends, its answer is sifted. An item's key and the start of its run are committed together, which is what makes
it exactly one run. The cursor moves only once the whole answer has been gone through without an error.
"""

import hashlib
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from typing import Any

from msgspec.structs import replace

from cauce.engine.appliers.triggers import KEY_BYTES, split_keys
from cauce.engine.work import Work
from cauce.records.drafts import DRAFT_VERSION, Draft, StartDraft
from cauce.records.triggers import (
    AnswerKept,
    KeysSeen,
    Sifting,
    StartTriggered,
    TriggerSet,
    TriggerState,
    poll_id,
    trigger_of_poll,
)
from cauce.records.values import EntryKind, Failure, Origin
from cauce.workflow.definition.workflow import Workflow
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.pins import with_pins
from cauce.workflow.templates import StaticContext, to_text
from cauce.workflow.trigger import Polled
from cauce.workflow.values import Json, dumps, loads

MOST_ITEMS = 100_000
EARLIER_KEYS = 10_000
"""Remembered besides those of the last answer."""

_STARTS_PER_COMMAND = 100
_START_BYTES_PER_COMMAND = 1024 * 1024
_ERROR_CHARACTERS = 1_000


class Poll:
    """One poll trigger, for the length of one command."""

    def __init__(self, work: Work, name: str, id: str) -> None:
        body = work.tables.body(EntryKind.WORKFLOW, name)
        assert body is not None
        self._work, self._name, self._id = work, name, id
        self._workflow: Workflow = work.environment.compiled(body)
        type, self._config, _ = self._workflow.triggers[id]
        assert isinstance(type.fires, Polled)
        self._type: Polled[Any] = type.fires
        self._state = work.tables.triggers[name][id]
        environment = work.environment
        self._context = StaticContext(env=work.env_of(name), limits=environment.limits, now_ms=work.result.now_ms)

    def go_on(self) -> None:
        """Its timer has fired."""
        if self._state.sifting is None:
            self._fetch()
        else:
            self._sift(self._work.tables.poll_answers[f"{self._name}/{self._id}"], self._state.sifting)

    def take(self, answer: bytes, failure: Failure | None) -> None:
        begun = Sifting(0, 0, self._state.cursor, "")
        if failure is None:
            self._sift(answer, begun)
        else:
            self._finish(replace(begun, error=f"{failure.type}: {failure.message}"), whole=False)

    def _fetch(self) -> None:
        work, now_ms = self._work, self._work.result.now_ms
        run = work.new_run_id_with(self._name, poll_id(self._id, ""))
        node = self._type.node(self._config, self._workflow.document["triggers"][self._id])
        alone = {"name": self._workflow.name, "start": self._id, "modules": {self._id: node}}
        draft = Draft(with_pins(alone, self._workflow.operations))
        self._set(replace(self._state, due_ms=0, mark_ms=now_ms, poll=run))
        work.send(StartDraft(run, self._name, DRAFT_VERSION, b'{"_cursor":%b}' % self._state.cursor, draft=draft))

    def _sift(self, answer: bytes, sifting: Sifting) -> None:
        work, context = self._work, self._context
        context.input = work.environment.decoded(answer)
        try:
            items = self._type.items(self._config, context)
            if len(items) > MOST_ITEMS:
                raise NodeError(ErrorType.LIMIT_EXCEEDED, f"the answer has more than {MOST_ITEMS:,} items")
        except NodeError as error:
            self._finish(replace(sifting, error=f"{error.type}: {error.message}"), whole=False)
            return
        sifting = self._sift_some(items, sifting)
        if sifting.done >= len(items):
            self._finish(sifting, whole=True)
            return
        if self._state.sifting is None:
            work.result.append_record(AnswerKept(self._name, self._id, answer))
        self._set(replace(self._state, poll="", sifting=sifting, due_ms=work.result.now_ms))

    def _sift_some(self, items: list[Json], sifting: Sifting) -> Sifting:
        work, config, context = self._work, self._config, self._context
        stored = work.tables.seen_keys.get(f"{self._name}/{self._id}") or b""
        seen, met = set(split_keys(stored)), list[bytes]()
        starts = self._state.primed or not self._type.skips_backlog(config)
        done, runs, cursor, error = sifting.done, 0, loads(sifting.cursor), sifting.error
        until_ms, room_bytes = work.context.clock() + work.context.config.slice_ms, _START_BYTES_PER_COMMAND
        while done < len(items) and runs < _STARTS_PER_COMMAND and room_bytes > 0:
            context.input, context.spent_steps, done = items[done], 0, done + 1
            try:
                key = hashlib.blake2b(self._type.key(config, context).encode(), digest_size=KEY_BYTES).digest()
                cursor = _greater(cursor, self._type.cursor(config, context))
                if starts and key not in seen:
                    room_bytes -= self._start(context.input)
                    runs += 1
            except NodeError as fault:
                error = error or f"{fault.type}: item {done:,}: {fault.message}"
            else:
                seen.add(key)
                met.append(key)
            if work.context.clock() > until_ms:
                break
        if not stored.endswith(digests := b"".join(met)):
            # Until the last item, what is older may yet turn up in this answer.
            keep = len(items) + EARLIER_KEYS if done == len(items) else len(seen)
            work.result.append_record(KeysSeen(self._name, self._id, digests, keep))
        return Sifting(done, sifting.runs + runs, dumps(cursor), error)

    def _start(self, item: Json) -> int:
        """Returns the input's size."""
        if mistakes := self._workflow.check_input.mistakes(input := dumps(item), self._context.limits):
            raise NodeError(ErrorType.TEMPLATE_ERROR, f"it fails inputSchema: {': '.join(filter(None, mistakes[0]))}")
        start_triggered(self._work, self._name, self._id, input)
        return len(input)

    def _finish(self, sifting: Sifting, whole: bool) -> None:
        state, now_ms = self._state, self._work.result.now_ms
        state = replace(state, poll="", sifting=None, primed=state.primed or whole)
        state = replace(state, last_ms=now_ms, last_error=sifting.error[:_ERROR_CHARACTERS], last_runs=sifting.runs)
        due_ms = max(state.mark_ms + self._type.every_ms(self._config), now_ms)
        self._set(replace(state, due_ms=due_ms, cursor=state.cursor if sifting.error else sifting.cursor))

    def _set(self, state: TriggerState) -> None:
        self._work.result.append_record(TriggerSet(self._name, self._id, state))


def start_triggered(work: Work, workflow: str, trigger: str, input: bytes, scheduled_ms: int = 0) -> None:
    """On this partition, since another may not have its copy of the definition yet."""
    run = work.new_run_id_with(workflow)
    work.send(StartTriggered(run, workflow, 0, input, origin=Origin(scheduled_ms=scheduled_ms), trigger=trigger))


def poll_ended(work: Work, run: str, workflow: str, answer: bytes, failure: Failure | None) -> None:
    state = (work.tables.triggers.get(workflow) or {}).get(id := trigger_of_poll(run))
    if state is not None and state.poll == run:
        Poll(work, workflow, id).take(answer, failure)


def _greater(old: Json, new: Json) -> Json:
    """As numbers or as times if both are such, else as texts."""
    if old is None or new is None:
        return new if old is None else old
    texts = to_text(old), to_text(new)
    with suppress(InvalidOperation):
        return new if Decimal(texts[1]) > Decimal(texts[0]) else old
    with suppress(ValueError, OverflowError):
        first, second = (time.replace(tzinfo=time.tzinfo or UTC) for time in map(datetime.fromisoformat, texts))
        return new if second > first else old
    return new if texts[1] > texts[0] else old
