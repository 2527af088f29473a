"""The connectors that come with Cauce. Each file whose name does not start with `_` has one, as `CONNECTOR`."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from cauce.connectors.model import Connector


@cache
def shipped_names() -> tuple[str, ...]:
    return tuple(sorted(file.name for file in iter_modules(__path__) if not file.name.startswith("_")))


def shipped(name: str) -> Connector:
    """One of `shipped_names`. It is loaded on first use."""
    connector: Connector = import_module(f"{__name__}.{name}").CONNECTOR
    return connector
