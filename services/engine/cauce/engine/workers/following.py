"""Which of a followed run's effects its follower may hear."""

from functools import partial

from cauce.engine.feeds import Feed
from cauce.engine.workers.vault import Vault
from cauce.records.values import ROOT_SCOPE, EntryKind, StepRef
from cauce.stream.processor import PartitionHandle
from cauce.workflow.module import Listener

_ANSWERING = ("respond", "end")


async def listener_for(vault: Vault, partition: PartitionHandle, ref: StepRef) -> Listener | None:
    if (feed := vault.environment.feeds.of(ref.run)) is None:
        return None
    is_followed = await partition.read(partial(_is_followed, vault, feed, ref))
    return feed.tell if is_followed else None


def _is_followed(vault: Vault, feed: Feed, ref: StepRef) -> bool:
    """Unless it names nodes, only one whose output is the run's answer: another's may not be meant for a visitor."""
    tables = vault.tables
    scope = tables.scopes.get(f"{ref.run}/{ref.scope}")
    if scope is None or (step := scope.open.get(ref.step)) is None:
        return False
    if feed.nodes is not None:
        return step.token.node in feed.nodes
    run = tables.runs[ref.run]
    if ref.scope != ROOT_SCOPE or (entry := tables.entry(EntryKind.WORKFLOW, run.workflow, run.version)) is None:
        return False
    nodes = vault.environment.compiled(entry.body).nodes
    return all(nodes[next].module.type in _ANSWERING for next in nodes[step.token.node].config.next_module)
