"""A test's own store of files, in memory, and the effects that touch nothing else."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from cauce.effects.files import File, StoredFile, is_file, is_stored
from cauce.effects.http.streamed_paging import keep_page
from cauce.effects.runner import EffectRunner, Secrets
from cauce.effects.stored import Loader, rows_as_json, store_rows
from cauce.file_store.ids import ids_in
from cauce.file_store.memory import MemoryFileStore
from cauce.offline.script import PlayedRun
from cauce.records.values import Answer
from cauce.workflow.datasets import Dataset
from cauce.workflow.errors import NodeError
from cauce.workflow.headers import STORED_BODY
from cauce.workflow.limits import DAY_S, Limits
from cauce.workflow.module import EffectContext, Module
from cauce.workflow.values import Json, dumps, loads

T = TypeVar("T")


class CaseStore:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._store = MemoryFileStore()

    def has_all(self, data: bytes) -> bool:
        """An exported test names files that only its cluster has."""
        return ids_in(data) <= self._store.files.keys()

    def perform(self, module: Module[Any], request: bytes, timeout_ms: int) -> bytes:
        """Raises NodeError."""
        given = {"idempotency_key": "", "timeout_ms": timeout_ms, "trace_headers": {}, "secrets": Secrets()}
        return self._with_runner(lambda runner: runner.perform(module, request, **given))  # type: ignore[arg-type]

    def fitted(self, value: Json) -> bytes:
        """As JSON. If it is too large for a payload, its files are stored, as a gateway or an effect would have."""
        text = dumps(value)
        return text if len(text) <= self._limits.max_payload_bytes else dumps(self._errand(partial(_stored, value)))

    def dataset_of(self, rows: list[Json]) -> bytes:
        return dumps(self._errand(partial(store_rows, rows)))

    def keep_page(self, request: Json, page: Json) -> bytes:
        """Raises NodeError."""
        return dumps(self._errand(partial(keep_page, request, page)))

    def open_up(self, played: PlayedRun) -> None:
        """Expectations see each dataset as its list, and each stored file whole."""
        if not self._store.files:
            return
        played.output = played.output and self._opened(played.output)
        played.variables = {key: self._opened(value) for key, value in played.variables.items()}
        for step in (*played.steps, *played.inner_steps):
            step.requests = list(map(self._opened, step.requests))
        played.answer = played.answer and self._opened_answer(played.answer)

    def _opened_answer(self, answer: Answer) -> Answer:
        if (named := dict(answer.headers).get(STORED_BODY)) is None or not self.has_all(named.encode()):
            return answer if answer.headers else replace(answer, body=self._opened(answer.body))
        body = loads(self._opened(named.encode()))
        content = File.from_json(body, "body").content if is_file(body) else dumps(body)
        return replace(answer, body=content, headers=tuple(each for each in answer.headers if each[0] != STORED_BODY))

    def _opened(self, data: bytes) -> bytes:
        if ids_in(data) and self.has_all(data):
            with suppress(NodeError):  # It is too large to be compared.
                return dumps(self._errand(partial(_opened, loads(data))))
        return data

    def _errand(self, function: Callable[[EffectContext], Awaitable[T]]) -> T:
        return self._with_runner(lambda runner: runner.errand(function, DAY_S * 1000))

    def _with_runner(self, use: Callable[[EffectRunner], Awaitable[T]]) -> T:
        async def run() -> T:
            async with EffectRunner(self._limits, None, file_store=self._store) as runner:
                return await use(runner)

        return asyncio.run(run())


async def _stored(value: Json, context: EffectContext) -> Json:
    if not is_file(value) or is_stored(value):
        return await _each(_stored, value, context)
    file = File.from_json(value, "the file")
    async with context.files.new_file() as writer:
        await writer.write(file.content)
        return StoredFile.of(writer.id, await writer.seal(file.filename, file.content_type)).to_json()


async def _opened(value: Json, context: EffectContext) -> Json:
    if dataset := Dataset.of(value):
        return loads(await rows_as_json(dataset, context))
    if is_stored(value):
        return (await Loader(context).load(value, "the file")).to_json()
    return await _each(_opened, value, context)


async def _each(change: Callable[[Json, EffectContext], Awaitable[Json]], value: Json, context: EffectContext) -> Json:
    if isinstance(value, dict):
        return {key: await change(child, context) for key, child in value.items()}
    return [await change(item, context) for item in value] if isinstance(value, list) else value
