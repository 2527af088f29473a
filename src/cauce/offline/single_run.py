"""One run with real effects and real time, on an in-memory journal."""

import asyncio
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from cauce.effects.runner import EffectRunner, Secrets
from cauce.engine.effects import real_effects
from cauce.engine.environment import Environment, template_env
from cauce.engine.workers.jobs import Perform
from cauce.file_store.api import FileStore
from cauce.offline.cluster import LocalCluster
from cauce.offline.progress import Progress
from cauce.offline.siblings import files_beside
from cauce.records.commands import PutEntry, StartRun, Until
from cauce.records.replies import Rejected, RunFinished
from cauce.records.routing import CATALOG_PARTITION, new_run_id
from cauce.records.values import EntryKind
from cauce.workflow.definition.workflow import Workflow
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import DAY_S, Limits
from cauce.workflow.wording import show

_LONGEST_RUN_S = 366 * DAY_S
_WAY_OUT = "run the workflow under `cauce dev`, or give the node a result in a test file for `cauce test`"


class CannotRun(Exception):
    """The run was refused, or needs what only a server has."""


def workflows_for(workflow: Workflow, path: Path, limits: Limits, tell: Callable[[str], None]) -> list[Workflow]:
    """The workflow, after those beside its file if it may start one."""
    types = {node.module.type for node in workflow.nodes.values()}
    if "subworkflow" not in types and not workflow.options.error_workflow:
        return [workflow]
    files = files_beside(path, limits)
    for file in files:
        if file.problems:
            tell(f"leaving out {file.path}: {file.problems[0]}")
    return [*(file.workflow for file in files if file.workflow), workflow]


async def run_once(
    workflows: Sequence[Workflow],
    input: bytes,
    limits: Limits,
    networks: Sequence[str],
    tell: Callable[[str], None],
    file_store: FileStore | None = None,
) -> RunFinished:
    """Run the last of the workflows, and wait also for the runs that it starts."""
    environment = Environment(limits=limits, env=template_env(os.environ), fires_triggers=False, gathers=False)
    progress = Progress(tell)
    try:
        runner = EffectRunner(limits, None, allowed_networks=networks, file_store=file_store)
    except ValueError as error:
        raise CannotRun(f"--allow-network: {error}") from None
    perform = _without_credentials(real_effects(runner, environment))
    async with runner, LocalCluster(perform, environment=environment, listeners=[progress]) as cluster:
        for workflow in workflows:
            await cluster.call(CATALOG_PARTITION, PutEntry(EntryKind.WORKFLOW, workflow.name, workflow.stored()))
        start = StartRun(new_run_id(cluster.clock(), environment.random), workflows[-1].name, 0, input, Until.FINISHED)
        call = asyncio.create_task(cluster.call(CATALOG_PARTITION, start, _LONGEST_RUN_S))
        over = asyncio.create_task(progress.over.wait())
        try:
            await asyncio.wait([call, over], return_when=asyncio.FIRST_COMPLETED)
            if call.done() and isinstance(reply := call.result(), Rejected):
                raise CannotRun(reply.message)
            await over
            if progress.obstacle:
                raise CannotRun(f"{progress.obstacle}; {_WAY_OUT}")
            finished = await call
            assert isinstance(finished, RunFinished)
            return finished
        finally:
            call.cancel()
            over.cancel()


class _KeptByAServer(Secrets):
    async def sealed(self, name: str) -> None:
        raise NodeError(ErrorType.UNKNOWN_ERROR, f"the credential {show(name)} is kept by a server; {_WAY_OUT}")


def _without_credentials(perform: Perform) -> Perform:
    return lambda job, _, grant: perform(job, _KeptByAServer(), grant)
