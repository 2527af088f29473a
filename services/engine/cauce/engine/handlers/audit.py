"""The audit trail, and the authors of versions."""

from cauce.engine.handlers.catalog import put_entry
from cauce.engine.work import Work, handler
from cauce.records.audit import AuditRecorded, Authors, GetAuthors, PutAuthored, RecordAudit, VersionAuthored
from cauce.records.replies import Done


@handler
def record_audit(work: Work, command: RecordAudit) -> None:
    if command.entry is not None:
        work.result.append_record(AuditRecorded(command.entry))
    work.result.with_response(Done())


@handler
def put_authored(work: Work, command: PutAuthored) -> None:
    before = work.tables.entry(command.kind, command.name)
    put_entry(work, command)
    if (entry := work.tables.entry(command.kind, command.name)) is not None and entry != before:
        work.result.append_record(VersionAuthored(entry.name, entry.version, command.author))


@handler
def get_authors(work: Work, command: GetAuthors) -> None:
    keys = [f"{command.workflow}/{version}" for version in command.versions]
    work.tables.authors.prefetch(keys)
    work.result.with_response(Authors(tuple(map(work.tables.authors.get, keys))))
