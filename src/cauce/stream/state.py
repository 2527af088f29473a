"""A partition's key-value state: the stored checkpoint, with what has changed since laid over it in memory.

A key in memory is in one of three groups. *Dirty* keys have changed since the last checkpoint was captured.
*Flushing* keys are in the checkpoint being written. *Clean* keys equal the stored state, and only they may be
evicted. None stands for a key known to be absent.
"""

from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Final, Generic, TypeVar

import msgspec

V = TypeVar("V")

_UNLOADED: Final = object()
_UNBORN: Final = object()
_KEY_OVERHEAD_BYTES = 500
"""Roughly what a key and its decoded value cost beyond their encoded size."""


class StateMiss(BaseException):
    """These keys must be loaded first. It is no `Exception`, so that processors do not catch it by accident."""

    def __init__(self, keys: Sequence[str]) -> None:
        self.keys = keys


class State:
    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self.undo: dict[str, Any] = {}
        """What each key held before the current transaction."""
        self.on_commit: list[Callable[[], None]] = []
        self.complete = False
        """Memory holds every key, so nothing need be loaded."""
        self.dirty_bytes = 0
        self._dirty: dict[str, bool] = {}
        """Whether the stored state may hold the key. If not, deleting it needs no tombstone."""
        self._flushing: dict[str, int] = {}
        self._clean: OrderedDict[str, int] = OrderedDict()
        self._clean_bytes = 0
        self.read_once: tuple[str, ...] = ()
        """The prefixes of keys that get only a quarter of the cache, so that a backlog cannot push out all the rest."""
        self._passing: deque[tuple[str, int]] = deque()
        """Such keys and their sizes, as they became clean. Some have been changed or evicted since."""
        self._passing_bytes = 0
        self._decoders: dict[str, Callable[[bytes], Any]] = {}

    @property
    def dirty_keys(self) -> int:
        return len(self._dirty)

    def register(self, name: str, value_type: Any) -> None:
        if name in self._decoders or "/" in name or name.startswith("_"):
            raise ValueError(f"expected a new table name without '/' or a leading '_', found {name!r}")
        self._decoders[name] = msgspec.msgpack.Decoder(value_type).decode

    def decode(self, key: str, data: bytes) -> Any:
        return self._decoders[key.partition("/")[0]](data)

    def commit(self) -> None:
        """Keep the current transaction's changes."""
        values, dirty = self.values, self._dirty
        for key, before in self.undo.items():
            stored = dirty.get(key)
            if stored is None:
                stored = not self.complete if before is _UNLOADED else before is not None and before is not _UNBORN
                if size := self._clean.pop(key, 0):
                    self._clean_bytes -= size
                    self.dirty_bytes += size
            if stored or values[key] is not None:
                dirty[key] = stored
            else:
                dirty.pop(key, None)
                if key in self._flushing:
                    continue
                # A queue that each command joins and leaves would otherwise cost each a load of its own.
                if before is None and not self.complete:
                    self._mark_clean(key, 0)
                else:
                    del values[key]
        self.undo.clear()
        if self.on_commit:
            for callback in self.on_commit:
                callback()
            self.on_commit.clear()

    def rollback(self) -> None:
        for key, before in self.undo.items():
            if before is _UNLOADED or before is _UNBORN:
                del self.values[key]
            else:
                self.values[key] = before
        self.undo.clear()
        self.on_commit.clear()

    def load(self, keys: Iterable[str], stored: Mapping[bytes, bytes]) -> None:
        """Take in keys read from the stored state. Those not in `stored` are absent."""
        for key in keys:
            if key not in self.values:
                data = stored.get(key.encode())
                self.values[key] = None if data is None else self.decode(key, data)
                self._mark_clean(key, len(data or b""))

    def capture_checkpoint(self, encode: Callable[[Any], bytes]) -> dict[bytes, bytes | None]:
        changes: dict[bytes, bytes | None] = {}
        for key in self._dirty:
            value = self.values[key]
            changes[key.encode()] = data = None if value is None else encode(value)
            self._flushing[key] = len(data or b"")
        self._dirty = {}
        self.dirty_bytes = 0
        return changes

    def confirm_checkpoint(self) -> None:
        for key, size in self._flushing.items():
            if key in self._dirty:
                continue
            if self.values[key] is None and self.complete:
                del self.values[key]
            else:
                self._mark_clean(key, size)
        self._flushing = {}

    def evict(self, keep_bytes: int) -> None:
        """Forget the clean keys that were loaded or written longest ago."""
        while self._passing_bytes > keep_bytes // 4:
            key, size = self._passing.popleft()
            self._passing_bytes -= size
            if key in self._clean and self.values[key] is not None:
                self._clean.move_to_end(key, last=False)
                self._evict_first()
        while self._clean_bytes > keep_bytes:
            self._evict_first()

    def unstored(self, prefix: str) -> dict[str, Any]:
        """The keys with this prefix on which memory may be ahead of the stored state."""
        return {
            key: self.values[key] for keys in (self._flushing, self._dirty) for key in keys if key.startswith(prefix)
        }

    def _evict_first(self) -> None:
        key, size = self._clean.popitem(last=False)
        self._clean_bytes -= size
        del self.values[key]
        self.complete = False

    def _mark_clean(self, key: str, size: int) -> None:
        if size and key.startswith(self.read_once):
            self._passing.append((key, size))
            self._passing_bytes += size
        self._clean[key] = size + _KEY_OVERHEAD_BYTES
        self._clean_bytes += size + _KEY_OVERHEAD_BYTES


class Table(Generic[V]):
    """The keys of one kind. Only event appliers may change it, and values are immutable and never None."""

    def __init__(self, state: State, name: str, value_type: Any) -> None:
        state.register(name, value_type)
        self.prefix = name + "/"
        self._state = state
        self._values = state.values
        self._undo = state.undo

    def get(self, id: str) -> V | None:
        value: V | None = self._values.get(self.prefix + id, _UNLOADED)
        if value is not _UNLOADED:
            return value
        if self._state.complete:
            return None
        raise StateMiss([self.prefix + id])

    def __getitem__(self, id: str) -> V:
        value: V | None = self._values.get(self.prefix + id) or self.get(id)
        if value is None:
            raise KeyError(self.prefix + id)
        return value

    def peek(self, id: str) -> V | None:
        """The value if it happens to be in memory. Nothing that is logged may depend on it."""
        value: V | None = self._values.get(self.prefix + id)
        return value

    def prefetch(self, ids: Iterable[str]) -> None:
        """Have all of these loaded in one call, rather than one by one as they are read."""
        if not self._state.complete and (keys := [key for id in ids if (key := self.prefix + id) not in self._values]):
            raise StateMiss(keys)

    def put(self, id: str, value: V | None) -> None:
        key = self.prefix + id
        if key not in self._undo:
            self._undo[key] = self._values.get(key, _UNLOADED)
        self._values[key] = value

    def create(self, id: str, value: V) -> None:
        """Put a key that is known not to exist. If it is deleted before a checkpoint, it is never stored."""
        key = self.prefix + id
        if key not in self._values:
            self._undo[key] = _UNBORN
        self.put(id, value)

    def delete(self, id: str) -> None:
        self.put(id, None)
