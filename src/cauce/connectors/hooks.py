"""The code that a shipped connector's operations name. Deployed workflows hold these names, so none ever goes away."""

from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import Any, TypeAlias

from cauce.connectors.request import ApiRequest
from cauce.workflow.context import Context
from cauce.workflow.module import EffectContext
from cauce.workflow.values import Json

Send: TypeAlias = Callable[[ApiRequest], Awaitable[Json]]
Adapter: TypeAlias = Callable[[ApiRequest, Send, EffectContext], Awaitable[Json]]
"""Gives the node's output. It may be called again, so only the last request that it sends may change anything."""
Renderer: TypeAlias = Callable[[Json, Context, dict[str, Json]], Json]
"""Takes a field as it is written, and the plain fields beside it as they were rendered."""


def name_of(function: Callable[..., Any]) -> str:
    return f"{function.__module__.rpartition('.')[2]}.{function.__name__}"


def hook(name: str) -> Any:
    """Raises LookupError for one that a later release brought."""
    connector, _, function = name.partition(".")
    try:
        return getattr(import_module(f"cauce.connectors.shipped.{connector}"), function)
    except (ImportError, AttributeError):
        raise LookupError(f"this release lacks {name}, which the operation needs") from None
