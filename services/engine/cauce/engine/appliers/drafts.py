"""What only a draft run does."""

from msgspec.structs import replace

from cauce.engine.appliers.registry import applier
from cauce.engine.state.tables import Tables
from cauce.records.drafts import BranchLeftOut, DraftAttached


@applier
def draft_attached(tables: Tables, event: DraftAttached) -> None:
    tables.drafts.create(event.run, event.draft)


@applier
def branch_left_out(tables: Tables, event: BranchLeftOut) -> None:
    scope = tables.scopes[key := f"{event.run}/{event.scope}"]
    queue = scope.queue[: event.place] + scope.queue[event.place + 1 :]
    tables.put_scope(key, scope, replace(scope, queue=queue), taken=[scope.queue[event.place]])
