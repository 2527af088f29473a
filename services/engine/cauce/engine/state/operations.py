"""The tables of operations, which are on the catalog partition."""

from cauce.records.operations import Operation, Plan, Standing, Target
from cauce.stream.processor import RecordProcessorContext
from cauce.stream.state import Table

PAGE_TARGETS = 100
OPEN = ""
"""The list of those that have not ended. Each other list is a namespace's."""


class OperationTables:
    def __init__(self, context: RecordProcessorContext) -> None:
        table = context.table
        self.plans: Table[Plan] = table("operation-plan", Plan, level=2)
        self.standings: Table[Standing] = table("operation", Standing, level=2)
        self.pages: Table[tuple[Target, ...]] = table("operation-page", tuple[Target, ...], level=2, read_once=True)
        self.lists: Table[tuple[str, ...]] = table("operations", tuple[str, ...], level=2)
        """Newest first."""

    def get(self, id: str) -> Operation | None:
        standing = self.standings.get(id)
        return None if standing is None or standing.expired else Operation(id, self.plans[id], standing)

    def oldest_first(self, operation: Operation, skip: int, limit: int) -> list[tuple[int, Target]]:
        """Targets with their places."""
        end = operation.standing.matched - skip
        places = range(end - 1, max(end - limit, 0) - 1, -1)
        numbers = dict.fromkeys(place // PAGE_TARGETS for place in places)
        self.pages.prefetch(f"{operation.id}/{number}" for number in numbers)
        pages = {number: self.pages[f"{operation.id}/{number}"] for number in numbers}
        return [(place, pages[place // PAGE_TARGETS][place % PAGE_TARGETS]) for place in places]
