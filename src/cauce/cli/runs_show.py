"""`cauce runs show`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cauce.cli import step_tree
from cauce.cli.completion import run_ids
from cauce.cli.connection import connect
from cauce.cli.mistakes import ApiError
from cauce.cli.options import DEV_URL, AsJson, Token, Url
from cauce.cli.output import (
    Cell,
    Styled,
    by_status,
    elapsed,
    json_text,
    local_time,
    print_json,
    print_line,
    print_table,
    remark,
    usage_text,
)
from cauce.cli.run_text import (
    count_of_rounds,
    describe_error,
    describe_tags,
    describe_wait,
    mark,
    opens_branches,
    step_notes,
)

if TYPE_CHECKING:
    from cauce.cli.api import Api

RunId = Annotated[str, typer.Argument(metavar="ID", help="The run's id.", autocompletion=run_ids)]

_SHOWN_CHARS = 200
_SHOWN_TRACES = 1_000
_LATE_STEPS = 10
_STEPS_PER_ITERATION = 50


def show(
    run_id: RunId,
    data: Annotated[bool, typer.Option("--data", "-d", help="Also show each step's request and output.")] = False,
    everything: Annotated[bool, typer.Option("--all", "-a", help="Leave out no step, and cut no value.")] = False,
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """Show a run, with its steps as a tree."""
    with connect(url, token) as api:
        run = api.get("/runs/{}", run_id)
        if everything:
            run |= {"steps": list(api.items("steps", "/runs/{}/steps", run_id)), "nextPageToken": ""}
        if as_json:
            print_json(run)
            return
        steps = _steps_worth_showing(api, run)
        followed = api.get("/runs/{}/definition", run_id)
        holds = [] if run["endedAt"] else api.get("/holds")["holds"]
        traces = defaultdict(list)
        for trace in _traces(api, run_id, None if everything else _SHOWN_TRACES):
            traces[trace["stepId"]].append(trace)
    # A run that was retried on a later version may have visited nodes that are gone.
    modules = defaultdict(lambda: {"type": ""}, followed["definition"]["modules"])
    for name, value in _facts(run, followed["stopAfter"], everything):
        print_line(Styled(name.ljust(9), dim=True), value)
    if any((each["kind"], each["name"]) == ("workflow", run["workflow"]) for each in holds):
        print_line(Styled("Paused".ljust(9), dim=True), Styled(f"until `cauce resume {run['workflow']}`", "yellow"))
    if steps:
        print_line()
    rows: list[list[Cell]] = []
    tree = step_tree.grow(steps if everything or data else _with_rounds_folded(steps, traces), modules)
    for guide, below, step in step_tree.lines(tree, every_iteration=everything):
        if isinstance(step, str):
            rows.append([Styled(guide + step, dim=True)])
            continue
        rows.append(_step_row(guide, step, modules[step["nodeId"]]))
        rows += [[[Styled(below, dim=True), text]] for text in _details(step, traces[step["stepId"]], data, everything)]
    print_table([], rows)
    if run["stepCount"] > len(steps):
        print_line(Styled(f"The run has {run['stepCount']:,} steps; --all shows every one.", dim=True))


def _traces(api: "Api", run_id: str, limit: int | None) -> list[Any]:
    try:
        return list(api.items("traces", "/runs/{}/traces", run_id, limit=limit))
    except ApiError as error:
        if error.status != 403:
            raise
        remark("Your role shows runs without their data.")
        return []


def _steps_worth_showing(api: "Api", run: Any) -> list[Any]:
    """The first page and, past it, the steps that failed or are unfinished, each with its iteration."""
    steps: list[Any] = run["steps"]
    if not run["nextPageToken"]:
        return steps

    def find(limit: int, **query: str) -> Iterator[Any]:
        return api.items("steps", "/runs/{}/steps", run["workflowId"], limit=limit, **query)

    unusual = [step for status in ("error", "running", "waiting") for step in find(_LATE_STEPS, status=status)]
    paths = {tuple(step["iteration"][: depth + 1]) for step in unusual for depth in range(len(step["iteration"]))}
    around = [step for path in paths for step in find(_STEPS_PER_ITERATION, iteration=".".join(map(str, path)))]
    by_number = {int(step["stepId"]): step for step in steps + unusual + around}
    return [by_number[number] for number in sorted(by_number)]


def _with_rounds_folded(steps: list[Any], traces: dict[str, list[Any]]) -> list[Any]:
    """A visit of several steps is one line, unless something in it went wrong, was logged, cost money or branched."""
    visits: list[list[Any]] = []
    going_on: dict[tuple[str, ...], list[Any]] = {}
    for step in steps:
        where = step["nodeId"], *map(str, step["iteration"])
        if (step.get("round") or 1) == 1 or where not in going_on:
            going_on[where] = []
            visits.append(going_on[where])
        going_on[where].append(step)
    shown = []
    for *rounds, last in visits:
        shown += [
            each
            for each in rounds
            if each["status"] != "success" or each["attempts"] > 1 or traces[each["stepId"]]
            or each.get("usage") or opens_branches(each)
        ]  # fmt: skip
        if rounds and not last["goesOn"]:
            took = count_of_rounds(rounds[0], last["round"] - 1)
            last = last | {"startedAt": rounds[0]["startedAt"], "took": took}
        shown.append(last)
    return sorted(shown, key=lambda step: int(step["stepId"]))


def _facts(run: Any, stop_after: str | None, whole: bool) -> Iterator[tuple[str, Cell]]:
    took = elapsed(run["startedAt"], run["endedAt"])
    yield "Run", run["workflowId"]
    draft = f"a draft up to {stop_after}" if stop_after else "a draft"
    yield "Workflow", f"{run['workflow']}, " + (draft if run["draft"] else f"version {run['version']}")
    if run["parent"]:
        yield "Parent", run["parent"]
    if run.get("trigger"):
        yield "Trigger", run["trigger"]
    if tags := describe_tags(run):
        yield "Tags", tags
    yield "Status", by_status(run["status"])
    yield "Started", f"{local_time(run['startedAt'])}, {f'took {took}' if run['endedAt'] else f'{took} ago'}"
    if run.get("usage"):
        yield "Models", usage_text(run["usage"])
    yield "Input", _value(run["input"], whole)
    if run["status"] == "success":
        yield "Output", _value(run["output"], whole)
    if error := run["error"]:
        yield "Error", Styled(describe_error(error), "red")
        if error["details"]:
            yield "Details", _value(error["details"], whole)
    for wait in run["waitingOn"]:
        yield "Waits on", f"{describe_wait(wait)} at {wait['nodeId']}"


def _step_row(guide: str, step: Any, module: Any) -> list[Cell]:
    label = (module.get("config") or {}).get("label")
    return [
        [Styled(guide, dim=True), mark(step["status"]), f" {step['nodeId']}", f" ({label})" if label else None],
        Styled(module["type"].lower(), dim=True),
        elapsed(step["startedAt"], step["endedAt"]),
        Styled(step_notes(step), "red" if step["status"] == "error" else None),
    ]


def _details(step: Any, traces: list[Any], data: bool, whole: bool) -> Iterator[str]:
    for trace in traces:
        if data or trace["level"] not in ("TRACE", "DEBUG"):
            yield f"{trace['level']} {_cut(trace['message'], whole)}"
    if data and step["request"] is not None:
        yield f"request {_value(step['request'], whole)}"
    if data and step["status"] == "success":
        yield f"output {'is large (--all)' if step['truncated'] else _value(step['data'], whole)}"


def _value(value: Any, whole: bool) -> str:
    return _cut(json_text(value), whole)


def _cut(text: str, whole: bool) -> str:
    return text if whole or len(text) <= _SHOWN_CHARS else f"{text[:_SHOWN_CHARS]}…"
