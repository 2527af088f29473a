"""A session's home gives turns in the order of asking. `runs/sessions.py` is the other side."""

from msgspec.structs import replace

from cauce.engine.state.tables import digest
from cauce.engine.work import Work, handler
from cauce.records.replies import Done
from cauce.records.sessions import (
    AboutSession,
    DeleteSession,
    ExpireSession,
    ExtendSession,
    GetSession,
    JoinSession,
    LeaveSession,
    Session,
    SessionEntries,
    SessionLineChanged,
    SessionSet,
)


@handler
def join_session(work: Work, command: JoinSession) -> None:
    work.result.append_record(SessionLineChanged(digest(command.session), command.holder, command.applicant))
    if not (session := _session(work, command)).holder:
        _pass_on(work, command, session)


@handler
def leave_session(work: Work, command: LeaveSession) -> None:
    if (session := _session(work, command)).holder == command.holder:
        _pass_on(work, command, session)
    elif work.tables.session_lines.get(id := digest(command.session), command.holder):
        work.result.append_record(SessionLineChanged(id, command.holder, None))


@handler
def extend_session(work: Work, command: ExtendSession) -> None:
    session, applicant = _session(work, command), command.applicant
    sizes = (*session.sizes, len(command.entry))[-applicant.length :]
    size_bytes = sum(sizes)
    while len(sizes) > 1 and size_bytes > work.environment.limits.max_session_bytes:
        size_bytes, sizes = size_bytes - sizes[0], sizes[1:]
    first = session.first + len(session.sizes) + 1 - len(sizes)
    session = Session(first, sizes, session.holder, work.result.now_ms + applicant.ttl_ms)
    work.result.append_record(SessionSet(command.workflow, command.key, session, command.entry))
    work.finish_step(applicant.step)
    if session.holder == command.holder:
        _pass_on(work, command, session)


@handler
def expire_session(work: Work, command: ExpireSession) -> None:
    """This also takes the turn from a run that was damaged, and so never left."""
    if _session(work, command).expires_ms == command.due_ms:
        _clear(work, command)


@handler
def delete_session(work: Work, command: DeleteSession) -> None:
    if _session(work, command).expires_ms:
        _clear(work, command)
    work.result.with_response(Done())


@handler
def get_session(work: Work, command: GetSession) -> None:
    session = _session(work, command)
    work.result.with_response(SessionEntries(_entries(work, command, session, len(session.sizes)), session.expires_ms))


def _session(work: Work, command: AboutSession) -> Session:
    return work.tables.sessions.get(digest(command.session)) or Session()


def _entries(work: Work, command: AboutSession, session: Session, length: int) -> list[bytes]:
    id, table = digest(command.session), work.tables.session_entries
    keys = [f"{id}/{session.first + offset}" for offset in range(len(session.sizes))][-length:]
    table.prefetch(keys)
    return [table[key] for key in keys]


def _clear(work: Work, command: AboutSession) -> None:
    work.result.append_record(SessionSet(command.workflow, command.key, None))
    if work.tables.session_lines.first(digest(command.session)):
        _pass_on(work, command, Session())


def _pass_on(work: Work, command: AboutSession, session: Session) -> None:
    if (first := work.tables.session_lines.first(id := digest(command.session))) is None:
        after = replace(session, holder="") if session.sizes else None
    else:
        holder, applicant = first
        work.result.append_record(SessionLineChanged(id, holder, None))
        entries = _entries(work, command, session, applicant.length)
        work.finish_step(applicant.step, b'{"entries":[%b]}' % b",".join(entries))
        after = replace(session, holder=holder, expires_ms=work.result.now_ms + applicant.ttl_ms)
    work.result.append_record(SessionSet(command.workflow, command.key, after))
