"""The topics on which callers wait."""

from cauce.records.commands import Until
from cauce.records.values import EntryKind

SCHEDULES_TOPIC = "schedules"
OPERATIONS_TOPIC = "operations"


def run_topic(run: str, until: Until) -> str | None:
    return None if until is Until.COMMITTED else answer_topic(run) if until is Until.ANSWERED else end_topic(run)


def answer_topic(run: str) -> str:
    return "answer/" + run


def end_topic(run: str) -> str:
    return "end/" + run


def tasks_topic(task_type: str) -> str:
    return "tasks/" + task_type


def copies_topic(kind: EntryKind, name: str, revision: int) -> str:
    return f"copies/{kind}/{name}/{revision}"


def renewal_topic(id: str) -> str:
    return "renewal/" + id


def trial_topic(id: str) -> str:
    return "trial/" + id


def turn_topic(operation: str) -> str:
    return "turn/" + operation


def migration_topic(run: str) -> str:
    return "migration/" + run
