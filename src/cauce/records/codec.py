"""The codec for every record type that this package defines."""

import cauce.records
from cauce.logstream.codec import Codec
from cauce.logstream.records import Record
from cauce.service.discovery import import_all

CODEC = Codec(
    member
    for module in import_all(cauce.records.__name__, cauce.records.__path__, but=("codec", "homes"))
    for name, member in vars(module).items()
    if isinstance(member, type) and issubclass(member, Record) and member.__module__ == module.__name__
    if not name.startswith("_")
)
