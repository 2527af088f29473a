"""An effect's libraries are imported when it is first used, so that an engine pays only for those it needs."""

import asyncio
from importlib import import_module

_loaded: set[str] = set()


async def preload(module: str) -> None:
    """Import it on a thread. On a busy machine, the event loop would stand still for longer than a lease."""
    if module not in _loaded:
        await asyncio.to_thread(import_module, module)
        _loaded.add(module)
