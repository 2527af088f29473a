"""The options that choose runs."""

from collections.abc import Callable, Collection
from enum import StrEnum, auto
from inspect import Parameter, signature
from typing import Annotated, Any

import typer

from cauce.cli.completion import workflow_names
from cauce.cli.options import Command, as_command, read_time


class RunStatus(StrEnum):
    queued = auto()
    running = auto()
    waiting = auto()
    success = auto()
    error = auto()
    cancelled = auto()
    skipped = auto()


Workflow = Annotated[
    str | None,
    typer.Option("--workflow", "-w", metavar="NAME", help="Only this workflow's.", autocompletion=workflow_names),
]
Status = Annotated[
    RunStatus | None, typer.Option("--status", "-s", case_sensitive=False, help="Only those with this status.")
]
Query = dict[str, Any]

_TIMES = ("since", "until", "ended_since", "ended_until")


def _text(metavar: str, help: str) -> Any:
    return Annotated[str | None, typer.Option(metavar=metavar, help=help)]


def _number(name: str, help: str) -> Any:
    return Annotated[int | None, typer.Option(name, metavar="N", min=0, help=help)]


_OPTIONS = {
    "workflow": Workflow,
    "status": Status,
    "search": _text("TEXT", "A value from the input, a tag's value, or the start of an id."),
    "tag": Annotated[list[str] | None, typer.Option(metavar="NAME:VALUE", help="Only those with this tag.")],
    "on_version": _number("--on-version", "Only those on this version."),
    "trigger": _text("ID", "Only those that this started, such as webhook or schedule."),
    "parent": _text("ID", "Only the children of this run."),
    "waiting_at": _text("NODE", "Only those with an open step at this node."),
    "error_type": _text("TYPE", "Only those that failed so, such as HTTP_ERROR."),
    "error_text": _text("TEXT", "Only those whose error says this."),
    "failed_at": _text("NODE", "Only those that failed at this node."),
    "http_status": _number("--http-status", "Only those that failed with this HTTP status."),
    "cause": _text("ID", "Only those of this row of `cauce runs failures`."),
    "since": _text("TIME", "Started since then: 2h, 7d or 2030-01-31T09:00."),
    "until": _text("TIME", "Started before then."),
    "ended_since": _text("TIME", "Ended since then."),
    "ended_until": _text("TIME", "Ended before then."),
}
OF_FAILED_RUNS = ("error_type", "error_text", "failed_at", "http_status", "cause", "ended_since", "ended_until")
OF_OTHER_RUNS = ("status", "waiting_at")


def filtered(without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Gives a command these options in place of its parameter `query`, which gets them as those of `GET /runs`."""
    names = [name for name in _OPTIONS if name not in without]
    kind = Parameter.POSITIONAL_OR_KEYWORD
    options = [Parameter(name, kind, default=None, annotation=_OPTIONS[name]) for name in names]

    def decorate(command: Command) -> Command:
        def run(**given: Any) -> None:
            command(query=_query({name: given.pop(name) for name in names}), **given)

        own = [each for each in signature(command).parameters.values() if each.name != "query"]
        return as_command(run, command, [*options, *own])

    return decorate


def _query(options: dict[str, Any]) -> Query:
    query = {}
    for name, value in options.items():
        option = f"--{name.replace('_', '-')}"
        # Most likely a shell variable that is not set, which must not widen a bulk change.
        if "" in (value if isinstance(value, list) else [value]):
            raise typer.BadParameter("it is empty", param_hint=option)
        if value not in (None, []):
            first, *rest = name.removeprefix("on_").split("_")
            query[first + "".join(map(str.title, rest))] = read_time(value, option) if name in _TIMES else value
    return query
