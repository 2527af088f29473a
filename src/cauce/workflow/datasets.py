"""A dataset is a list that is kept in the store of files. A run carries only `{dataset, count}`."""

from typing import NamedTuple, Self

from cauce.file_store.ids import is_id
from cauce.workflow.values import Json

_KEYS = frozenset({"dataset", "count", "offset"})


class Dataset(NamedTuple):
    id: str
    length: int
    offset: int | None = None
    """Only a batch of a loop has one: its first row in the whole."""

    @classmethod
    def of(cls, value: Json) -> Self | None:
        if type(value) is not dict or not is_id(value.get("dataset")) or not value.keys() <= _KEYS:
            return None
        numbers = value.get("count"), value.get("offset", 0)
        if not all(type(number) is int and 0 <= number < 2**53 for number in numbers):
            return None
        return cls(value["dataset"], value["count"], value.get("offset"))

    @property
    def start(self) -> int:
        return self.offset or 0

    @property
    def end(self) -> int:
        return self.start + self.length

    def batch(self, first: int, most: int) -> "Dataset":
        return Dataset(self.id, min(most, self.length - first), self.start + first)

    def to_json(self) -> Json:
        return {"dataset": self.id, "count": self.length} | ({} if self.offset is None else {"offset": self.offset})
