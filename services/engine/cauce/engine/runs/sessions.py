"""A run gives up a session's turn when the visit that claimed it is over. `handlers/sessions.py` is the other side."""

from cauce.engine.runs.live import LiveRun
from cauce.records.sessions import Claim, LeaveSession, SessionsClaimed


def holder_of(live: LiveRun, visit: int) -> str:
    return f"{live.id}/{visit}"


def leave_unused(live: LiveRun, *, ending: bool = False) -> None:
    """A visit ends in many ways, so this looks at what is left instead of being told."""
    claims = live.header.claims
    kept = () if ending else tuple(claim for claim in claims if _goes_on(live, claim))
    if kept != claims:
        live.emit(SessionsClaimed(live.id, kept))
        for claim in claims:
            if claim not in kept:
                live.work.send(LeaveSession(live.header.workflow, claim.key, holder_of(live, claim.visit)))


def _goes_on(live: LiveRun, claim: Claim) -> bool:
    scope = live.tables.scopes.get(f"{live.id}/{claim.scope}")
    tokens = (*scope.queue, *(step.token for step in scope.open.values())) if scope else ()
    return any(token.first_step == claim.visit for token in tokens)
