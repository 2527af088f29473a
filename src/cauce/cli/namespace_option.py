"""`--namespace`, which every command that calls a gateway takes without declaring it."""

from contextvars import ContextVar
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

CHOSEN: ContextVar[str] = ContextVar("namespace", default="")


def _choose(name: str) -> str:
    CHOSEN.set(name)
    return name


_Namespace = Annotated[
    str,
    typer.Option(
        envvar="CAUCE_NAMESPACE",
        metavar="NAME",
        show_default=False,
        callback=_choose,
        expose_value=False,
        help="The namespace, if not `default`.",
    ),
]
_model = typer.Typer(add_completion=False)


@_model.command()
def _with_the_option(namespace: _Namespace = "") -> None:
    """Typer makes options only from a command's signature."""


class WithNamespaces(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        _offer(self, typer.main.get_command(_model).params[0])


def _offer(command: Any, option: object) -> None:
    for each in getattr(command, "commands", {}).values():
        _offer(each, option)
    if any(parameter.envvar == "CAUCE_URL" for parameter in command.params):
        command.params.append(option)
