"""Turns a recorded run into a test file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import product

from cauce.credentials.redaction import MASK, names_a_secret, redact_request
from cauce.engine.environment import Environment
from cauce.history_client.views import Attempt, Step
from cauce.offline.differences import answer_value, error_value
from cauce.offline.places import place
from cauce.offline.script import PlayedRun, is_own_work, is_paged
from cauce.records.values import RunStatus, WaitKind
from cauce.rehearsal.comparison import first_difference
from cauce.rehearsal.recording import FINISHED, Recording, ended_by_timer, seed_of, was_retryable
from cauce.testing.cases import Case
from cauce.testing.playing import environment_for, play_case
from cauce.workflow.values import Json, loads
from cauce.workflow.wording import show_duration

_MAX_ORDER = 2**31 - 1
_EPOCH = datetime.fromtimestamp(0, UTC)


class NotReproducible(Exception):
    pass


def as_test(environment: Environment, recording: Recording) -> Json:
    """Times and pages' headers clutter a file, so it has them only if the run goes otherwise without."""
    paged = any(is_paged(attempt.request) for step in recording.steps.values() for attempt in step.attempts)
    for timed, whole_pages in product((False, True), (False, True) if paged else (False,)):
        test = _start(recording, environment) | _world(recording, timed, whole_pages)
        case = Case.model_validate(test)
        if first_difference(recording, play_case(environment, recording.own_version, case)) is None:
            # A test has neither the cluster's secrets nor its key for approval links, and expects accordingly.
            played = play_case(environment_for(case, environment), recording.own_version, case)
            if played.stop is None:
                return {"workflow": recording.run.workflow, **test, "expect": _expectations(played)}
    raise NotReproducible(
        "the run goes otherwise when it is played again, as when _env has changed since, or when it was retried on "
        "another version"
    )


def _start(recording: Recording, environment: Environment) -> dict[str, Json]:
    run = recording.run
    words = set(re.findall(r"\w+", recording.definition.decode()))
    env = {name: MASK if names_a_secret(name) else value for name, value in environment.env.items() if name in words}
    optional = {
        "request": loads(run.origin.request),
        "trigger": recording.trigger,
        "scheduledAt": run.origin.scheduled_ms and _iso(run.origin.scheduled_ms),
        "variables": {key: loads(value) for key, value in (run.memory or {}).items()},
        "sessions": _sessions(recording),
        "env": "_env" in words and env,
        "cancelAfter": run.status is RunStatus.CANCELLED and show_duration((run.ended_ms or 0) - run.started_ms),
    }
    always = {"name": f"run {run.run}", "runId": run.run, "now": _iso(run.started_ms), "input": loads(run.input)}
    if recording.trigger and not run.origin.scheduled_ms and "scheduledAt" in words:
        always["scheduledAt"] = None  # Someone started it in its schedule's place.
    return always | {key: value for key, value in optional.items() if value}


def _sessions(recording: Recording) -> dict[str, Json]:
    """As the run first found each."""
    found: dict[str, Json] = {}
    for step in recording.steps.values():
        waiting = step.attempts[-1].waited_on if step.attempts else None
        if waiting and waiting.kind is WaitKind.SESSION and step.goes_on and step.output:
            found.setdefault(waiting.key, loads(step.output)["entries"])
    return {key: entries for key, entries in found.items() if entries}


def _world(recording: Recording, timed: bool, whole_pages: bool) -> dict[str, Json]:
    results: dict[str, list[Json]] = defaultdict(list)
    visits: dict[str, list[Json]] = defaultdict(list)
    for step in recording.steps.values():
        where = place(step.node, step.path)
        if recording.ran_out(step):
            results[where].append({"timeout": True, "at": _iso(recording.run.ended_ms or 0), "order": _MAX_ORDER})
        else:
            results[where] += _results(step, timed, whole_pages)
        seed = {"seed": seed_of(step).hex()} if seed_of(step) else {}
        visits[where].append({"now": _iso(step.started_ms)} | seed if timed else seed)
    world = {
        "results": {where: items[0] if len(items) == 1 else items for where, items in results.items() if items},
        "visits": {where: items for where, items in visits.items() if any(items)},
    }
    return {key: value for key, value in world.items() if value}


def _results(step: Step, timed: bool, whole_pages: bool) -> Iterator[Json]:
    for attempt in step.attempts:
        if attempt.waited_on is None or is_own_work(attempt.waited_on.kind, step.round):
            continue
        kind = attempt.waited_on.kind
        if attempt.status not in FINISHED:
            yield {"pending": True}
        elif timed or kind not in (WaitKind.TIMER, WaitKind.LOOP) or attempt.error:
            moment = {"at": _iso(attempt.ended_ms or 0), "order": attempt.order} if timed else {}
            result = _result(step, attempt, kind, timed)
            if "output" in result and is_paged(attempt.request):
                result = _page(result["output"], whole_pages)
            yield result | moment


def _page(page: Json, whole: bool) -> dict[str, Json]:
    headers = page["headers"]
    if whole:
        return {"output": page["body"], "headers": headers, "status": page["status"], "url": page.get("url", "")}
    return {"output": page["body"]} | ({"headers": {"link": headers["link"]}} if "link" in headers else {})


def _result(step: Step, attempt: Attempt, kind: WaitKind, timed: bool) -> dict[str, Json]:
    # A timeout's message tells how long the attempt took, which only the recorded error gives to the millisecond.
    verbatim = timed and attempt.error is not None and kind is not WaitKind.LOOP
    if kind is not WaitKind.TIMER and ended_by_timer(step, attempt) and not verbatim:
        return {"timeout": True}
    if attempt.error is not None:
        error = {key: value for key, value in error_value(attempt.error).items() if key != "nodeId"}
        return {"error": error | {"retryable": was_retryable(step, attempt)}}
    return {} if kind in (WaitKind.TIMER, WaitKind.LOOP) else {"output": loads(step.output or b"null")}


def _expectations(played: PlayedRun) -> dict[str, Json]:
    expected: dict[str, Json] = {"status": played.status.value}
    if played.failure is not None:
        expected["error"] = error_value(played.failure)
    elif played.status is RunStatus.SUCCESS:
        expected["output"] = loads(played.output or b"null")
    if played.answer is not None:
        expected["answer"] = answer_value(played.answer)
    expected["path"] = played.path
    requests = defaultdict(list)
    for step in played.steps:
        for request in step.requests:
            requests[step.key.node].append(redact_request(loads(request)))
    return expected | {"requests": requests}


def _iso(time_ms: int) -> str:
    return (_EPOCH + timedelta(milliseconds=time_ms)).isoformat(timespec="milliseconds").replace("+00:00", "Z")
