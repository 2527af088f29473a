"""Finds the node types: the files in `cauce.modules`, and what installed packages add."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pkgutil import iter_modules
from types import MappingProxyType
from typing import Any

from cauce.service.errors import StartupError
from cauce.workflow.config import NodeConfig
from cauce.workflow.module import Module
from cauce.workflow.scalars import parse_name

ENTRY_POINT_GROUP = "cauce.modules"
_BUILTIN_PACKAGE = "cauce.modules"


class PluginError(StartupError):
    """An installed plug-in cannot be used. The message is one line that names its package."""


@cache
def builtin_modules() -> Mapping[str, Module[Any]]:
    """Found by name, as plug-ins are, since modules are written on top of this package."""
    package = import_module(_BUILTIN_PACKAGE)
    files = (import_module(f"{_BUILTIN_PACKAGE}.{file.name}") for file in iter_modules(package.__path__))
    return MappingProxyType({file.MODULE.type: file.MODULE for file in files})


@cache
def installed_modules() -> Mapping[str, Module[Any]]:
    """By type, in lower case. Raises PluginError, since engines that differ in their types must not share runs."""
    found = dict(builtin_modules())
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            module = _load(entry)
            if found.setdefault(module.type.lower(), module) is not module:
                raise ValueError(f'the type "{module.type}" is already taken')
        except Exception as error:
            package = entry.dist.name if entry.dist else entry.module
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            raise PluginError(
                f'the plug-in "{entry.name}" ({entry.value}) cannot be loaded: {cause}; mend or uninstall {package}'
            ) from error
    return MappingProxyType(found)


def _load(entry: EntryPoint) -> Module[Any]:
    module = entry.load()
    if not isinstance(module, Module):
        raise TypeError(f"expected a cauce.plugin.Module, found {type(module).__name__}")
    if not issubclass(module.config, NodeConfig):
        raise TypeError("its config must be a subclass of cauce.plugin.NodeConfig")
    parse_name(module.type)
    # Models are built on first use, which would hide a wrong field type until a deployment.
    module.config.model_json_schema()
    return module
