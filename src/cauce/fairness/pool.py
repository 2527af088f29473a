"""A fixed amount of something, such as slots or bytes, that shares take and give back."""

import asyncio
from dataclasses import dataclass

from cauce.fairness.queue import FairQueue, Share


@dataclass(frozen=True, slots=True, eq=False)
class Ticket:
    share: Share
    amount: int
    granted: asyncio.Future[None]


class Pool:
    """What is given back goes to the waiting share that holds least, so busy shares come to hold the same.

    Nothing can be taken away from a holder, which may hang. So the last tenth is a reserve: a share gets some of it
    only if it holds nothing, or would hold at most half as much as is free. A lone share can use all the rest.
    Once namespaces compete, the same goes for them and the reserve's last half, so many shares are no way around it.
    """

    def __init__(self, capacity: int, reserve: int | None = None) -> None:
        self.capacity = capacity
        self.free = capacity
        self._reserve = capacity // 10 if reserve is None else reserve
        self._held: dict[Share, int] = {}
        self._by_namespace: dict[str, int] | None = None
        """Kept from when two have met in the reserve."""
        self._queue: FairQueue[Ticket] | None = None
        """Only while the pool is busy, since keeping the shares in order costs more than the rest together."""

    def resize(self, capacity: int) -> None:
        self.free += capacity - self.capacity
        self.capacity = capacity
        if self._queue:
            self._grant(self._queue)

    def held(self, share: Share) -> int:
        return self._held.get(share, 0)

    def admits(self, share: Share, amount: int = 1, own: int = 0) -> bool:
        """`own` is what the same holder has already: one that is alone in its share may grow into the reserve."""
        if self.free - amount >= self._reserve:
            return True
        holdings = [self.held(share)]
        if self.free - amount < self._reserve // 2 and (by_namespace := self._if_contested(share)) is not None:
            holdings.append(by_namespace.get(share[0], 0))
        return amount <= self.free and all(held == own or 2 * (held + amount) <= self.free for held in holdings)

    def _if_contested(self, share: Share) -> dict[str, int] | None:
        if self._by_namespace is None and share[0] and next(iter(self._held), share)[0] not in ("", share[0]):
            self._by_namespace = {}
            for holder, held in self._held.items():
                self._by_namespace[holder[0]] = self._by_namespace.get(holder[0], 0) + held
        return self._by_namespace

    def try_take(self, share: Share, amount: int = 1, own: int = 0) -> bool:
        if not self.admits(share, amount, own) or (self._queue and self._queue.length(share)):
            return False
        self.overdraw(share, amount)
        return True

    async def take(self, share: Share, amount: int = 1) -> None:
        if self.try_take(share, amount):
            return
        ticket = self.ask(share, amount)
        try:
            await asyncio.shield(ticket.granted)
        except BaseException:
            self.withdraw(ticket)
            raise

    def overdraw(self, share: Share, amount: int) -> None:
        """Count what is in use already, whether or not there is room."""
        self.free -= amount
        if held := self._held.pop(share, 0) + amount:
            self._held[share] = held
        if self._by_namespace is not None and (total := self._by_namespace.pop(share[0], 0) + amount):
            self._by_namespace[share[0]] = total
        if self._queue:
            self._queue.charge(share, amount)

    def give_back(self, share: Share, amount: int = 1) -> None:
        self.overdraw(share, -amount)
        if self._queue:
            self._grant(self._queue)

    def ask(self, share: Share, amount: int = 1) -> Ticket:
        """Get in line. Whoever does not use the ticket must `withdraw` it, and must not cancel its future."""
        ticket = Ticket(share, amount, asyncio.get_running_loop().create_future())
        if self._queue is None:
            self._queue = FairQueue()
            for holder, held in self._held.items():
                self._queue.charge(holder, held)
        self._queue.push(share, ticket)
        self._grant(self._queue)
        return ticket

    def withdraw(self, ticket: Ticket) -> None:
        if ticket.granted.done():
            self.give_back(ticket.share, ticket.amount)
        elif self._queue:
            self._queue.remove(ticket.share, ticket)
            self._grant(self._queue)

    def _grant(self, queue: FairQueue[Ticket]) -> None:
        while self.free > 0 and (
            ticket := next((each for each in queue.heads() if self.admits(each.share, each.amount)), None)
        ):
            queue.remove(ticket.share, ticket)
            self.overdraw(ticket.share, ticket.amount)
            ticket.granted.set_result(None)
        if not queue.shares and 2 * self.free > self.capacity:
            self._queue = None
