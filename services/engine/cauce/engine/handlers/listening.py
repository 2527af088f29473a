"""Tells a follower of a run what its effects have said, and what it waits for."""

from itertools import islice

from cauce.engine.runs.live import LiveRun
from cauce.engine.waits.session import JOIN
from cauce.engine.work import Work, handler
from cauce.records.listening import Heard, Listen
from cauce.records.values import ROOT_SCOPE, RunStatus, Waiting, WaitKind

_SCOPES_LOOKED_AT = 32


@handler
def listen(work: Work, command: Listen) -> None:
    waits_for = _what_holds_up(work, command.run)
    feed = work.environment.feeds.follow(command.run, command.nodes)
    news = feed.since(command.position if command.feed == feed.id else 0)
    work.result.with_response(Heard(feed.id, feed.position, news, waits_for))


def _what_holds_up(work: Work, id: str) -> str:
    if (run := work.tables.runs.get(id)) is None or run.stopped:
        return ""
    if run.status is RunStatus.QUEUED:
        return "queued"
    scopes = islice(LiveRun(work, id).scopes_under(ROOT_SCOPE), _SCOPES_LOOKED_AT)
    words = (_as_told(step.waiting) for _, scope in scopes for step in scope.open.values())
    return next(filter(None, words), "")


def _as_told(waiting: Waiting) -> str:
    if waiting.kind is WaitKind.SESSION:
        return "queued" if waiting.name == JOIN else ""
    return waiting.kind.value if waiting.kind.is_idle else ""
