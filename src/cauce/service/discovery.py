"""For packages in which a new file is all that an addition takes."""

from collections.abc import Collection, Iterable
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType


def import_all(package: str, path: Iterable[str], but: Collection[str] = ()) -> list[ModuleType]:
    return [import_module(f"{package}.{found.name}") for found in iter_modules(path) if found.name not in but]
