"""Rehearses runs on a draft, and groups those that differ."""

from collections.abc import Iterable

from cauce.engine.environment import Environment
from cauce.offline.sandbox import play
from cauce.offline.script import PlayedRun
from cauce.rehearsal.comparison import Difference, first_difference, has_same_result
from cauce.rehearsal.recording import Recording
from cauce.rehearsal.renames import find_renames
from cauce.rehearsal.replay import Replay
from cauce.rehearsal_client.messages import Aspect, Change, Example, Group, Rehearse, Report

_SUMMARIES = {
    Aspect.REQUEST: "sends another request",
    Aspect.OUTPUT: "gives another output",
    Aspect.PATH: "takes another path",
    Aspect.ERROR: "fails or succeeds differently",
    Aspect.ITEMS: "loops over other items",
    Aspect.TIMING: "waits for another time",
    Aspect.ANSWER: "answers the caller differently",
    Aspect.ENDING: "ends differently",
}


def rehearse(environment: Environment, job: Rehearse, recordings: Iterable[Recording]) -> Report:
    report = Report(job.workflow)
    groups: dict[tuple[str | None, Aspect], Group] = {}
    renames: dict[int, dict[str, str]] = {}
    for recording in recordings:
        report.runs += 1
        if not recording.began:
            report.skipped += 1
            continue
        if (version := recording.run.version) not in renames:
            renames[version] = find_renames(recording.own_version, environment.compiled(job.draft))
            report.renamed |= renames[version]
        renamed = recording.renamed(renames[version])
        played, difference = _replay(environment, renamed, job.draft)
        if difference is None:
            report.same += 1
        elif _replay(environment, recording, recording.definition)[1] is not None:
            # It differs on its own version too, so the draft may not be to blame.
            report.skipped += 1
        else:
            report.different += 1
            node, aspect = difference.key.node if difference.key else None, difference.aspect
            if (group := groups.get((node, aspect))) is None:
                example = _example(recording, played, difference)
                group = groups[node, aspect] = Group(node, aspect, _SUMMARIES[aspect], example)
            group.runs += 1
            group.same_result += has_same_result(renamed, played)
    report.groups = sorted(groups.values(), key=lambda group: -group.runs)
    return report


def _replay(environment: Environment, recording: Recording, definition: bytes) -> tuple[PlayedRun, Difference | None]:
    played = play(environment, recording.setting(definition), Replay(recording))
    return played, first_difference(recording, played)


def _example(recording: Recording, played: PlayedRun, difference: Difference) -> Example:
    return Example(
        recording.run.run,
        recording.run.version,
        difference.key.path if difference.key else (),
        played.stop[0].node if played.stop else None,
        [Change(mismatch.path, *mismatch.shown()) for mismatch in difference.mismatches],
    )
