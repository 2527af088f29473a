"""Options that several commands share, and how their values are read."""

import json
import sys
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from inspect import Parameter, Signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cauce.cli.mistakes import Exit, fail
from cauce.service.terminal import printable

if TYPE_CHECKING:
    from cauce.workflow.limits import Limits

DEV_URL = "http://127.0.0.1:8080"

Command = Callable[..., None]
Url = Annotated[str, typer.Option("--url", envvar="CAUCE_URL", metavar="URL", help="The gateway's HTTP address.")]
Token = Annotated[
    str, typer.Option("--token", envvar="CAUCE_TOKEN", metavar="TOKEN", show_default=False, help="An API token.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Input = Annotated[str, typer.Option("--input", "-i", metavar="JSON", help="The input: JSON, @FILE, or - for stdin.")]


def as_command(run: Command, like: Callable[..., object], options: Sequence[Parameter]) -> Command:
    """Has typer call `run` with these options, under the name and the help of `like`."""
    vars(run)["__signature__"] = Signature(options)
    run.__annotations__ = {each.name: each.annotation for each in options}
    run.__name__, run.__doc__ = like.__name__, like.__doc__
    return run


def read_json(argument: str, option: str) -> Any:
    """The value of JSON text, of the file in `@FILE`, or for `-` of stdin."""
    if argument == "@":
        raise _bad("expected a file's name after @", option)
    try:
        if argument == "-":
            value = json.loads(sys.stdin.buffer.read())
        else:
            value = json.loads(Path(argument[1:]).read_bytes() if argument.startswith("@") else argument)
        json.dumps(value, allow_nan=False)
    except OSError as error:
        raise _bad(f"cannot read {argument[1:] or 'stdin'}: {error.strerror}", option) from None
    except RecursionError:
        raise _bad("the JSON is nested too deeply", option) from None
    except ValueError as error:
        raise _bad(f"not valid JSON: {error}{_advice(argument)}", option) from None
    return value


def _advice(argument: str) -> str:
    if argument == "-" or argument.startswith("@"):
        return ""
    if argument.endswith(".json"):
        return f"; to read the file, write @{argument}"
    return "" if '"' in argument else """; write it as in '{"name": "Ada"}', with both kinds of quotes"""


def read_limits() -> "Limits":
    from cauce.service.errors import StartupError
    from cauce.workflow.limits import Limits

    try:
        return Limits.read()
    except StartupError as error:
        fail(str(error), Exit.USAGE)


def read_duration_s(text: str, option: str) -> float:
    from cauce.workflow.scalars import parse_duration_ms

    try:
        return parse_duration_ms(text) / 1000
    except ValueError as error:
        raise _bad(str(error), option) from None


def read_time(text: str, option: str) -> str:
    """ISO 8601 in UTC, from a duration before now or from an ISO time, which is local unless it has an offset."""
    from cauce.workflow.scalars import parse_duration_ms

    try:
        # A bare number, such as 2030, could be a year as well as seconds.
        if text[-1:].lower() in tuple("smhdw"):
            return (datetime.now(UTC) - timedelta(milliseconds=parse_duration_ms(text))).isoformat()
        return datetime.fromisoformat(text).astimezone(UTC).isoformat()
    except (ValueError, OverflowError):
        raise _bad(f'"{text}" is not a time: write an age such as 90m or 7d, or 2030-01-31T09:00', option) from None


def _bad(message: str, option: str) -> typer.BadParameter:
    return typer.BadParameter(printable(message), param_hint=option)
