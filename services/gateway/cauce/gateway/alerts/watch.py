"""Takes up the checks that are due. It keeps nothing, so any number of gateways may, and any may be lost."""

import asyncio
import logging
import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from cauce.engine_client.api import NoOwner, OutcomeUnknown, Overloaded
from cauce.gateway.backend import Backend
from cauce.gateway.problems import Problem, expect
from cauce.history_client.errors import HistoryUnavailable
from cauce.journal_client.errors import JournalUnavailable
from cauce.records.alerts import Check, Checks, Finding, ListChecks, ReportCheck
from cauce.records.names import local_name, namespace_of

log = logging.getLogger(__name__)

_IDLE_S = 5.0
_BUSY_S = 1.0
_JITTER_S = 0.2
"""So that one gateway has usually reported before the next asks."""
_PATIENCE_S = 45
_UNANSWERED = (NoOwner, OutcomeUnknown, Overloaded, JournalUnavailable, Problem)


@asynccontextmanager
async def watching_alerts(backend: Backend) -> AsyncIterator[None]:
    task = asyncio.create_task(_watch_all(backend))
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


async def _watch_all(backend: Backend) -> None:
    while True:
        await asyncio.sleep(_BUSY_S)
        with suppress(*_UNANSWERED):
            if backend.engines.partitions and await backend.may_send(ListChecks()):
                break
    await asyncio.gather(*(_watch(backend, each + 1) for each in range(backend.engines.partitions)))


async def _watch(backend: Backend, partition: int) -> None:
    while True:
        pause_s = _IDLE_S
        try:
            checks = expect(await backend.engines.call(partition, ListChecks()), Checks)
            await asyncio.gather(*(_carry_out(backend, each) for each in checks.due))
            if checks.due:
                pause_s = _BUSY_S
            elif checks.next_in_ms is not None:
                pause_s = min(checks.next_in_ms / 1000, _IDLE_S)
        except _UNANSWERED:
            pass
        except Exception:
            log.exception("could not check the alert rules of partition %d", partition)
        await asyncio.sleep(pause_s + random.random() * _JITTER_S)


async def _carry_out(default: Backend, check: Check) -> None:
    from cauce.gateway.alerts.conditions import Survey  # Only clusters that have a rule pay for it.

    backend, workflow = await default.namespaces.enter(namespace_of(check.workflow)), local_name(check.workflow)
    findings: list[Finding] = []
    error = ""
    try:
        async with asyncio.timeout(_PATIENCE_S):
            async for finding in Survey(backend, workflow, check).findings():
                findings.append(finding)
    except HistoryUnavailable as cause:
        error = f"could not check: {cause}"
    except TimeoutError:
        error = f"could not check: it took more than {_PATIENCE_S}s"
    except _UNANSWERED:
        error = "could not check: an engine or the journal gave no answer"
    except Exception:
        log.exception("could not check the alert rule %s of %s", check.trigger, workflow)
        error = "could not check: the gateway's log has the cause"
    await backend.call_home(ReportCheck(workflow, check.trigger, check.revision, check.now_ms, tuple(findings), error))
