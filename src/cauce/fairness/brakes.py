"""The shares whose work should be put off for now."""

import asyncio
from collections import Counter
from collections.abc import Collection

from cauce.fairness.queue import Share


class Brakes(dict[Share, set[str]]):
    """The causes for which each is slowed. It goes on once none is left."""

    def __init__(self) -> None:
        self._released = asyncio.Event()

    def apply(self, cause: str, share: Share) -> None:
        self.setdefault(share, set()).add(cause)

    def release(self, cause: str, share: Share) -> None:
        if causes := self.get(share):
            causes.discard(cause)
            if not causes:
                del self[share]
                self._released.set()

    def apply_only_to(self, cause: str, shares: Collection[Share]) -> None:
        for share in [share for share in self if share not in shares]:
            self.release(cause, share)
        for share in shares:
            self.apply(cause, share)

    async def until_released(self, share: Share) -> None:
        while share in self:
            self._released.clear()
            await self._released.wait()


def heaviest(loads: Counter[Share]) -> list[Share]:
    """Those to blame for a total: all that come near the greatest."""
    greatest = max(loads.values(), default=0)
    return [share for share, load in loads.items() if 2 * load > greatest]
