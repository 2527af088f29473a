"""Lets a module give its templates names of their own, or another input."""

from typing import Any, cast

from cauce.workflow.context import Context
from cauce.workflow.values import MISSING, Json, Missing

BINDABLE = ("_page",)
"""Where nothing is bound to one of these, it is a field of the input like any other."""


class Bound:
    def __init__(self, context: Context, names: dict[str, Json], input: Json | Missing) -> None:
        self.names = names
        self._context = context
        if input is not MISSING:
            self.input = input

    @property
    def spent_steps(self) -> int:
        return self._context.spent_steps

    @spent_steps.setter
    def spent_steps(self, steps: int) -> None:
        self._context.spent_steps = steps

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


def bind(context: Context, *, input: Json | Missing = MISSING, **names: Json) -> Context:
    earlier = context.names if isinstance(context, Bound) else {}
    return cast(Context, Bound(context, earlier | names, input))
