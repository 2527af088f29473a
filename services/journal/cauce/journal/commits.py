"""Appends that arrive in the same turn of the event loop share one statement, and so one commit."""

import asyncio
from typing import Any

from cauce.journal.database import Database, Row

_NO_CHECKPOINT = (None,) * 4

_Waiting = tuple[Row, asyncio.Future[int | None]]


class SharedCommits:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[_Waiting] = []
        self._tasks: set[asyncio.Task[None]] = set()

    async def append(self, row: Row) -> int | None:
        """`row` is the arguments of `journal.append` before the checkpoint's. Gives the generation, if it fitted."""
        if not self._waiting:
            self._tasks.add(task := asyncio.create_task(self._commit()))
            task.add_done_callback(self._tasks.discard)
        outcome: asyncio.Future[int | None] = asyncio.get_running_loop().create_future()
        self._waiting.append((row, outcome))
        return await outcome

    async def _commit(self) -> None:
        waiting, self._waiting = sorted(self._waiting, key=lambda each: each[0][0]), []
        try:
            generations = await self._run([row for row, _ in waiting])
        except Exception as error:
            for _, outcome in waiting:
                if not outcome.done():
                    outcome.set_exception(error)
            return
        for (_, outcome), (generation,) in zip(waiting, generations, strict=True):
            if not outcome.done():
                outcome.set_result(generation)

    async def _run(self, rows: list[Row]) -> list[Any]:
        if len(rows) == 1:
            return await self._database.run("append", rows[0] + _NO_CHECKPOINT)
        return await self._database.run("append_many", [list(column) for column in zip(*rows, strict=True)])
