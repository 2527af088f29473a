"""Tests of credentials, which `workers/trials.py` carries out."""

from functools import partial

from cauce.engine.topics import trial_topic
from cauce.engine.work import Work, handler
from cauce.records.names import local_name
from cauce.records.replies import Reason
from cauce.records.trials import FinishTrial, Tried, TryCredential
from cauce.records.values import EntryKind


@handler
def try_credential(work: Work, command: TryCredential) -> None:
    if work.tables.entry(EntryKind.CREDENTIAL, command.credential) is None:
        work.reject(Reason.NOT_FOUND, f"there is no credential named {local_name(command.credential)!r}")
        return
    work.result.append_post_commit_task(partial(work.tables.on_trial_asked, command))
    work.result.with_response(Tried(False), trial_topic(command.id))


@handler
def finish_trial(work: Work, command: FinishTrial) -> None:
    work.result.notify(trial_topic(command.id), Tried(True, command.ok, command.message))
