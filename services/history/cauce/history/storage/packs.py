"""The stored form of steps: many attempts in two byte strings, which SQL can take apart too.

The first is the JSON `[base step, base time, [attempt, ...]]`, each attempt being a `_Packed`. The second is the
pool: each distinct input or output once, separated by a byte that JSON never holds. An item is JSON, or `#` and
the number of a blob. The view `workflowstates` reads this format, so fields may only be added at the end.
"""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Self, TypeAlias

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cauce.history_client.views import StepStatus
from cauce.records.values import Failure, Payload, Waiting, WaitKind
from cauce.workflow.usage import Usage

Pack: TypeAlias = tuple[bytes, bytes]

_SEPARATOR = b"\x1e"


class Detail(Struct, frozen=True, omit_defaults=True, gc=False):
    """What most attempts lack: those of pure nodes that succeed."""

    number: int = 1
    status: StepStatus = StepStatus.SUCCESS
    duration_ms: int = 0
    failure: Failure | None = None
    whole_failure: int | None = None
    """The blob that holds the failure, if `failure` had to be cut."""
    waiting: Waiting | None = None
    request: Payload | None = None
    seed: bytes = b""
    meta: Payload | None = None
    order: int = 0
    round: int = 0
    goes_on: bool = False
    usage: Usage | None = None


PLAIN = Detail()


class StoredAttempt(Struct, gc=False):
    """A step's attempts are adjacent and in order. The pause before a retry is one too, while it is the last."""

    step: int
    node: str
    input: Payload
    output: Payload | None
    next: tuple[str, ...]
    at_ms: int
    """When it ended, or began if it is open."""
    path: tuple[int, ...]
    detail: Detail

    @property
    def started_ms(self) -> int:
        return self.at_ms - self.detail.duration_ms

    def waits_for(self, kind: WaitKind) -> bool:
        return self.detail.waiting is not None and self.detail.waiting.kind is kind

    def cancelled(self, at_ms: int) -> Self:
        """This open attempt, cut short."""
        detail = replace(self.detail, status=StepStatus.CANCELLED, duration_ms=at_ms - self.at_ms)
        return replace(self, at_ms=at_ms, detail=detail)


class _Packed(Struct, array_like=True, gc=False):
    """It ends after `output` if the rest are defaults."""

    step: int
    """From the base, as is `at_ms`."""
    node: str
    input: int
    """The place in the pool, from 1."""
    output: int
    """0 for none."""
    next: tuple[str, ...] | None = None
    """None for just the node of the following attempt."""
    at_ms: int = 0
    path: tuple[int, ...] = ()
    detail: Detail | None = None


_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(tuple[int, int, list[_Packed]]).decode


def pack(attempts: Sequence[StoredAttempt]) -> Pack:
    base_step, base_ms = attempts[0].step, attempts[0].at_ms
    places: dict[Payload | None, int] = {None: 0}
    place = places.setdefault
    packed: list[tuple[object, ...]] = []
    for each, following in zip_longest(attempts, attempts[1:]):
        row = (each.step - base_step, each.node, place(each.input, len(places)), place(each.output, len(places)))
        next = None if following and each.next == (following.node,) else each.next
        if next is None and each.at_ms == base_ms and not each.path and each.detail is PLAIN:
            packed.append(row)
        else:
            packed.append((*row, next, each.at_ms - base_ms, each.path, None if each.detail is PLAIN else each.detail))
    pool = [item if isinstance(item, bytes) else b"#%d" % item for item in places if item is not None]
    return _encode((base_step, base_ms, packed)), _SEPARATOR.join(pool)


def unpack(attempts: bytes, pool: bytes) -> list[StoredAttempt]:
    base_step, base_ms, packed = _decode(attempts)
    items: list[Payload] = [int(item[1:]) if item.startswith(b"#") else item for item in pool.split(_SEPARATOR)]
    return [
        StoredAttempt(
            base_step + each.step,
            each.node,
            items[each.input - 1],
            items[each.output - 1] if each.output else None,
            (packed[following].node,) if each.next is None else each.next,
            base_ms + each.at_ms,
            each.path,
            each.detail or PLAIN,
        )
        for following, each in enumerate(packed, 1)
    ]
