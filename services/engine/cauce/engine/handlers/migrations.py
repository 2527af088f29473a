"""Moving a run that has not ended to another version."""

from cauce.engine.runs.admission import proceed
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.versions import adapt, fitting_version, has_not_begun
from cauce.engine.topics import migration_topic
from cauce.engine.work import Work, handler
from cauce.logstream.records import Reply
from cauce.records.migration import MigrateRun, RunMigrated
from cauce.records.operations import ActOnRun, FetchMemory
from cauce.records.replies import Done, Reason, Rejected, RunAccepted
from cauce.records.run_events import MemoryChanged, Traced
from cauce.records.values import CatalogEntry


@handler
def migrate_run(work: Work, command: MigrateRun) -> None:
    id = command.run
    reply: Reply
    if (run := work.tables.runs.get(id)) is None:
        reply = Rejected(Reason.NOT_FOUND, f"no run {id!r} is under way")
    elif isinstance(entry := version_to_move_to(live := LiveRun(work, id), command.version), str):
        reply = Rejected(Reason.CONFLICT, entry)
    elif entry.version == run.version or migrate(live, entry, command):
        reply = RunAccepted(id, run.workflow, entry.version, run.status, True)
    else:
        work.result.with_response(Done(), migration_topic(id))
        return
    work.result.with_response(reply)
    if command.memory is not None:
        work.result.notify(migration_topic(id), reply)


def version_to_move_to(live: LiveRun, version: int) -> CatalogEntry | str:
    """Or else why it cannot move."""
    run = live.header
    if run.is_draft:
        return "a draft run follows its own definition; run the draft again"
    if run.stopped:
        return f"the run has {'been cancelled' if run.suspended else 'failed'}; retry it on that version instead"
    return fitting_version(live, version)


def migrate(live: LiveRun, entry: CatalogEntry, command: MigrateRun | ActOnRun) -> bool:
    """False if the command will come again, with the variables that the run must have before it can move."""
    work, run = live.work, live.header
    new = work.environment.compiled(entry.body)
    # An open step may end at any moment, so the run cannot move first and load them afterwards.
    if new.reads_memory and not run.has_memory and not has_not_begun(live):
        if command.memory is None:
            work.send(FetchMemory(run.workflow, command))
            return False
        live.emit(MemoryChanged(live.id, dict(command.memory), loaded=True))
    adapt(live, new)
    start = (new.triggers[run.trigger].start if run.trigger else new.start) if has_not_begun(live) else ""
    live.emit(RunMigrated(live.id, entry.version, new.reads_context, start))
    live.emit(Traced(live.id, work.result.position, "", "INFO", f"moved from version {run.version} to {entry.version}"))
    if live.active:
        proceed(LiveRun(work, live.id, new))
    return True
