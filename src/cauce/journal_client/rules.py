"""What a journal allows, as pure functions. Those that take a head return the next one, or raise."""

from collections.abc import Sequence

from msgspec.structs import replace

from cauce.journal_client.api import Checkpoint, Compaction, Entry, Head, Member
from cauce.journal_client.checksum import is_intact
from cauce.journal_client.errors import (
    AppendConflict,
    Compacted,
    CorruptEntry,
    InvalidRequest,
    PastTheEnd,
    StaleEpoch,
    TruncationRefused,
)

SHARED_APPEND_BYTES = 256 * 1024
"""A larger append, or one with a checkpoint, goes alone, so that it holds up no other partition's."""
PAGE_BYTES = 1 << 20
"""A page ends with the item that reaches this size."""
FRAMING_BYTES = 40
"""What an entry or a key is taken to need besides its own bytes."""
MAX_APPEND_BYTES = 120 << 20
"""Entries and state changes together. Whatever was appended must fit in a gRPC message when it is read."""
MAX_KEY_BYTES = 2048
"""Postgres indexes little more."""
MAX_NAME_CHARACTERS = 300
MAX_PARTITIONS = 4096
MAX_LEASE_MS = 24 * 3600 * 1000
MAX_INDEX = 1 << 62
CHECKPOINT = "checkpoint"


def check_range(name: str, value: int, lowest: int, highest: int) -> None:
    if not lowest <= value <= highest:
        raise InvalidRequest(f"{name} must be from {lowest} to {highest}, but is {value}")


def check_name(what: str, name: str, *, required: bool = True) -> None:
    if required and not name:
        raise InvalidRequest(f"{what} is required")
    if len(name) > MAX_NAME_CHARACTERS or not name.isprintable():
        raise InvalidRequest(f"{what} must be at most {MAX_NAME_CHARACTERS} printable characters")


def check_lease(member: Member, lease_ms: int) -> None:
    check_range("lease_ms", lease_ms, 0, MAX_LEASE_MS)
    check_name("a lease's owner", member.owner, required=lease_ms > 0)
    check_name("address", member.address, required=False)


def check_consumer(name: str) -> None:
    check_name("a consumer's name", name)
    if name == CHECKPOINT:
        raise InvalidRequest(f"a consumer cannot be named {CHECKPOINT!r}")


def check_entries(entries: Sequence[Entry]) -> None:
    if not entries:
        raise InvalidRequest("an append needs at least one entry")
    check_range("an entry's index", entries[0].index, 1, MAX_INDEX)
    floor = 0
    for index, entry in enumerate(entries, entries[0].index):
        if entry.index != index:
            raise InvalidRequest(f"expected index {index} after {index - 1}, but found {entry.index}")
        if entry.asqn is not None:
            if entry.asqn <= floor:
                raise InvalidRequest(f"expected an asqn above {floor} in entry {index}, but found {entry.asqn}")
            floor = entry.asqn
        if not is_intact(entry):
            raise CorruptEntry(f"entry {index} does not match its checksum; nothing was appended", index)


def append_bytes(entries: Sequence[Entry], checkpoint: Checkpoint | None) -> int:
    """The size of an append, which must be within the limits."""
    size = sum([len(entry.data) for entry in entries]) + FRAMING_BYTES * len(entries)
    for key, value in (checkpoint or {}).items():
        if not 0 < len(key) <= MAX_KEY_BYTES:
            raise InvalidRequest(f"a state key must have 1 to {MAX_KEY_BYTES} bytes, but one has {len(key)}")
        size += len(key) + len(value or b"") + FRAMING_BYTES
    if size > MAX_APPEND_BYTES:
        raise InvalidRequest(f"an append holds at most {MAX_APPEND_BYTES} bytes, but this one has {size}; split it")
    return size


def check_start(from_index: int | None, from_asqn: int | None) -> None:
    if from_index is not None and from_asqn is not None:
        raise InvalidRequest("a read starts from an index or from an asqn, not both")


def check_epoch(head: Head, epoch: int) -> None:
    if epoch != head.epoch or epoch == 0:
        raise StaleEpoch(
            f"partition {head.partition} is at epoch {head.epoch}, and this write has epoch {epoch}; "
            "acquire the partition to write to it"
        )


def conflict(head: Head, first_index: int, first_asqn: int | None) -> AppendConflict | None:
    """Why entries that start so cannot continue the log. The SQL function `journal.append` makes the same test."""
    if first_index != head.last_index + 1:
        return AppendConflict(
            f"expected index {head.last_index + 1} next in partition {head.partition}, but found {first_index}"
        )
    if first_asqn is not None and first_asqn <= head.last_asqn:
        return AppendConflict(
            f"expected an asqn above {head.last_asqn} in partition {head.partition}, but found {first_asqn}"
        )
    return None


def move_cursor(head: Head, consumer: str, index: int) -> Head:
    """Never backwards, so that a late repeat of the call does no harm."""
    if index > head.last_index:
        raise PastTheEnd(f"partition {head.partition} ends at index {head.last_index}, before the cursor {index}")
    return replace(head, consumers={**head.consumers, consumer: max(index, head.consumers.get(consumer, 0))})


def remove_consumer(head: Head, consumer: str) -> Head:
    return replace(head, consumers={name: index for name, index in head.consumers.items() if name != consumer})


def compaction(head: Head, index: int) -> Compaction:
    wanted = max(head.first_index, min(index, head.last_index + 1))
    holds = [(done + 1, name) for name, done in head.consumers.items()]
    if head.checkpoint_index:
        holds.append((head.checkpoint_index + 1, CHECKPOINT))
    allowed, holder = min(holds, default=(wanted, ""))
    first_index = max(head.first_index, min(wanted, allowed))
    return Compaction(first_index, holder if first_index < wanted else "")


def rewind(head: Head, index: int, last_asqn: int) -> Head:
    if index < head.checkpoint_index:
        raise TruncationRefused(
            f"the state of partition {head.partition} reflects entries up to {head.checkpoint_index}, "
            f"so the log cannot end at {index}"
        )
    if index < head.first_index - 1:
        raise Compacted(f"partition {head.partition} starts at index {head.first_index}, so it cannot end at {index}")
    return replace(
        head,
        generation=head.generation + 1,
        last_index=index,
        last_asqn=last_asqn,
        consumers={name: min(done, index) for name, done in head.consumers.items()},
    )


def reset(head: Head, next_index: int) -> Head:
    return replace(
        head,
        generation=head.generation + 1,
        first_index=next_index,
        last_index=next_index - 1,
        last_asqn=0,
        checkpoint_index=0,
        consumers=dict.fromkeys(head.consumers, next_index - 1),
    )
