"""Appends that arrive in the same turn of the event loop share one statement, and so one commit."""

import asyncio

from cauce.journal.database import Database, Row

_NO_CHECKPOINT = (None,) * 4

_Waiting = tuple[Row, asyncio.Future[int | None]]


class SharedCommits:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[_Waiting] = []

    async def append(self, row: Row) -> int | None:
        """`row` is the arguments of `journal.append` before the checkpoint's. Gives the generation, if it fitted."""
        if not self._waiting:
            self._database.see_through(self._commit())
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

    async def _run(self, rows: list[Row]) -> list[Row]:
        if len(rows) == 1:
            return await self._database.run_here("append", rows[0] + _NO_CHECKPOINT, keep=True)
        columns = [list(column) for column in zip(*rows, strict=True)]
        return await self._database.run_here("append_many", columns, keep=True)
