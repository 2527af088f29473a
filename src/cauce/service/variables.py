"""Settings as frozen structs, read from `CAUCE_*` variables and from flags.

A field is declared as `Annotated[type, *checks, "what it means"]`, where a check raises ValueError. pydantic would do
this too, for 9 MiB in each of the three services that have no other use for it.
"""

import argparse
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, NamedTuple, NoReturn, Self, get_args, get_origin

import msgspec

from cauce.service.errors import StartupError

_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True)
_TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "off", "0"), False)
_ABOUT_FLAGS = "Each flag is also a variable: --log-level is CAUCE_LOG_LEVEL. The flag wins. Keep secrets in variables."


def within(least: int, most: float = float("inf")) -> Callable[[int], None]:
    def check(number: int) -> None:
        if not least <= number <= most:
            raise ValueError(f"expected at least {least}" if number < least else f"expected at most {most}")

    return check


def _check_positive(number: float) -> None:
    if not number > 0:
        raise ValueError("expected more than 0")


Count = Annotated[int, within(0)]
PositiveInt = Annotated[int, _check_positive]
PositiveFloat = Annotated[float, _check_positive]


class Setting(NamedTuple):
    name: str
    kind: Any
    checks: Sequence[Callable[[Any], object]]
    description: str
    default: Any
    """`msgspec.NODEFAULT` if it must be set."""

    @property
    def variable(self) -> str:
        return f"CAUCE_{self.name.upper()}"

    @property
    def meaning(self) -> str:
        choices = ", ".join(f"`{choice}`" for choice in get_args(self.kind))
        return f"{self.description}: {choices}" if choices else self.description

    def parse(self, text: str) -> Any:
        value = _choice(text, get_args(self.kind)) if get_origin(self.kind) is Literal else _PARSERS[self.kind](text)
        for check in self.checks:
            check(value)
        return value


class Variables(msgspec.Struct, frozen=True, kw_only=True):
    """A check of several settings together goes in `__post_init__`, and raises StartupError."""

    @classmethod
    def read(cls, flags: Mapping[str, str] | None = None) -> Self:
        """A flag, even an empty one, wins over its variable. Raises StartupError, which names each wrong setting."""
        variables = {name.upper(): text for name, text in os.environ.items() if text}
        values, mistakes = {}, []
        for setting in settings_of(cls):
            flag = (flags or {}).get(setting.name)
            if flag == "null" and setting.default is None:
                continue
            try:
                if (text := variables.get(setting.variable) if flag is None else flag) is not None:
                    values[setting.name] = setting.parse(text)
                elif setting.default is msgspec.NODEFAULT:
                    mistakes.append(f"set {setting.variable}")
            except ValueError as error:
                mistakes.append(f"{setting.variable}: {error}")
        if mistakes:
            raise StartupError("; ".join(mistakes))
        return cls(**values)

    def __repr__(self) -> str:
        """Some values are secrets."""
        return f"{type(self).__name__}(...)"


@cache
def settings_of(model: type[Variables]) -> list[Setting]:
    settings = []
    for field in msgspec.structs.fields(model):
        kind, *checks, description = get_args(field.type)
        if NoneType in get_args(kind):
            kind = get_args(kind)[0]
        if get_origin(kind) is Annotated:
            kind, *checks = *get_args(kind), *checks
        settings.append(Setting(field.name, kind, checks, description, field.default))
    return settings


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise StartupError(message)


def parse_flags(model: type[Variables], program: str, arguments: Sequence[str]) -> dict[str, str]:
    """For `Variables.read`. With `--help`, it prints the flags and exits."""
    parser = _Parser(
        program, "%(prog)s [options]", _ABOUT_FLAGS, argument_default=argparse.SUPPRESS, allow_abbrev=False
    )
    for setting in settings_of(model):
        flag, help = "--" + setting.name.replace("_", "-"), setting.meaning
        if setting.default not in (None, ""):
            default = str(setting.default).lower() if setting.kind is bool else setting.default
            help += " (required)" if default is msgspec.NODEFAULT else f" (default: {default})"
        if setting.kind is bool:
            parser.add_argument(flag, action=argparse.BooleanOptionalAction, help=help)
        else:
            parser.add_argument(flag, metavar="VALUE", help=help)
    flags, strays = parser.parse_known_args(arguments)
    if strays:
        # Only names are shown, since a value may be a secret.
        names = [each.partition("=")[0] for each in strays if re.fullmatch(r"--[\w-]+(=.*)?", each, re.DOTALL)]
        mistake = f"there is no flag {', '.join(names)}" if names else "a value belongs to no flag"
        raise StartupError(f"{mistake}: see `{program} --help`")
    return {name: str(value) for name, value in vars(flags).items()}


def _number(text: str) -> float:
    try:
        return float(text.replace("_", ""))
    except ValueError:
        raise ValueError("expected a number") from None


def _whole_number(text: str) -> int:
    with suppress(ValueError):  # A float would round a large one.
        return int(re.sub(r"\.0+$", "", text.strip()))
    if not (number := _number(text)).is_integer():
        raise ValueError("expected a whole number")
    return int(number)


def _truth(text: str) -> bool:
    if (truth := _TRUTHS.get(text.strip().lower())) is None:
        raise ValueError("expected true or false")
    return truth


def _choice(text: str, choices: Sequence[str]) -> str:
    if (choice := text.strip().lower()) not in choices:
        raise ValueError(f"expected one of {', '.join(choices)}")
    return choice


def _file(text: str) -> Path:
    try:
        if (path := Path(text)).is_file():
            return path
    except OSError as error:
        raise ValueError(f"cannot read the file ({error.strerror})") from None
    raise ValueError("expected the path of a file that exists")


_PARSERS: dict[type, Callable[[str], object]] = {
    str: str,
    int: _whole_number,
    float: _number,
    bool: _truth,
    Path: _file,
}
