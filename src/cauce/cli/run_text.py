"""Runs and steps, as the API gives them, in words."""

from typing import Any

from cauce.cli.mistakes import fail
from cauce.cli.output import Cell, Styled, by_status, counted, elapsed, local_time, print_table, usage_text

UNDER_WAY = ("queued", "running", "waiting")

_MARKS = {"success": "✓", "error": "✗", "running": "▸", "waiting": "…", "cancelled": "-"}


def mark(status: str) -> Styled:
    return by_status(status, _MARKS.get(status, "?"))


def describe_error(error: Any, *, with_node: bool = True) -> str:
    place = f" at {error['nodeId']}" if with_node and error["nodeId"] else ""
    return f"{error['type']}{place}: {error['message']}"


def describe_wait(wait: Any) -> str:
    words = [
        wait["kind"],
        wait["name"],
        wait["key"] and f"({wait['key']})",
        wait["dueAt"] and f"until {local_time(wait['dueAt'])}",
    ]
    return " ".join(filter(None, words))


def round_noun(step: Any) -> str:
    return "page" if isinstance(step["request"], dict) and step["request"].get("paged") else "round"


def count_of_rounds(step: Any, count: int) -> str:
    """A node that waits only once, as an approval does, has no rounds to speak of."""
    return "" if (count, round_noun(step)) == (1, "round") else counted(count, round_noun(step))


def opens_branches(step: Any) -> bool:
    """As an agent's round does that calls its tools."""
    return bool(step.get("goesOn")) and step["request"] is None


def step_notes(step: Any) -> str:
    """What is unusual about a step, if anything."""
    # Until the next attempt has an outcome, the last one's error says why there is a next one.
    errors = [step["error"], *(attempt["error"] for attempt in reversed(step["attemptLog"]))]
    error = None if step["status"] == "success" else next(filter(None, errors), None)
    notes = [
        step.get("goesOn") and count_of_rounds(step, step["round"]) and f"{round_noun(step)} {step['round']}",
        step.get("took"),
        step.get("usage") and usage_text(step["usage"]),
        step["status"] not in ("success", "error") and step["status"],
        step["attempts"] > 1 and f"{step['attempts']} attempts",
        step["child"] and f"run {step['child']}",
        error and describe_error(error, with_node=False),
    ]
    return ", ".join(note for note in notes if note)


def print_runs(runs: list[Any]) -> None:
    """Two columns are there only if some run has something for them. The error, which may be long, comes last."""
    extras = {
        "WAITS FOR": [
            ", ".join(f"{w['nodeId']}: {describe_wait(w)}" for w in run.get("waitingOn", ())) for run in runs
        ],
        "TAGS": list(map(describe_tags, runs)),
    }
    extras = {title: cells for title, cells in extras.items() if any(cells)}
    rows = (_run_row(run, cells) for run, *cells in zip(runs, *extras.values(), strict=True))
    print_table(["ID", "WORKFLOW", "STATUS", "STARTED", "TOOK", *extras, "ERROR"], rows)


def describe_tags(run: Any) -> str:
    return " ".join(f"{name}:{value}" for name, value in run.get("tags", {}).items())


def print_causes(causes: list[Any]) -> None:
    print_table(["CAUSE", "RUNS", "WORKFLOW", "NODE", "TYPE", "LAST", "EXAMPLE"], map(_cause_row, causes))


def fail_unless_successful(run: Any) -> None:
    if run["status"] == "error":
        fail(f"the run failed with {describe_error(run['error'])}")
    if run["status"] != "success":
        fail(f"the run was {run['status']}")


def _cause_row(cause: Any) -> list[Cell]:
    kind = f"{cause['errorType']} {cause['httpStatus'] or ''}".strip()
    place = cause["workflow"], cause["nodeId"]
    return [cause["cause"], f"{cause['count']:,}", *place, kind, local_time(cause["lastAt"]), cause["message"]]


def _run_row(run: Any, extras: list[str]) -> list[Cell]:
    return [
        run["workflowId"],
        run["workflow"] + (" (draft)" if run.get("draft") else ""),
        by_status(run["status"]),
        local_time(run["startedAt"]),
        elapsed(run["startedAt"], run["endedAt"]),
        *extras,
        run["error"] and describe_error(run["error"]),
    ]
