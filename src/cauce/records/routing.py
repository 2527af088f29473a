"""Which partition is home to what. These hashes are part of the stored format."""

from random import Random

import google_crc32c

CATALOG_PARTITION = 1
"""Orders the changes to definitions, credentials and tokens, and keeps the schedules."""
CATALOG_TABLE = "entry"
"""Where a partition's state holds those entries, as kind/name/version."""

_UUID7_MARKS = 0x7 << 76 | 0x2 << 62
_UUID7_RANDOM_BITS = (1 << 80) - 1 & ~(0xF << 76 | 0x3 << 62)
_ENDINGS = [b"%02x" % number for number in range(256)]


def partition_of(key: str, partitions: int) -> int:
    """The home of a run id, of a workflow's variables (by its name), or of a `compound_key`."""
    return _home(google_crc32c.value(key.encode()), partitions)


def compound_key(name: str, key: str) -> str:
    """Joins a message name, or a workflow name, with a key, so that no two pairs collide."""
    return f"{len(name)}:{name}:{key}"


def new_run_id(now_ms: int, random: Random) -> str:
    """A version 7 UUID: ids that sort by time keep history's index compact."""
    text = f"{now_ms << 80 | random.getrandbits(80) & _UUID7_RANDOM_BITS | _UUID7_MARKS:032x}"
    return f"{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:]}"


def made_at_ms(run_id: str) -> int:
    """Of an id from `new_run_id`. Raises ValueError for most others."""
    return int(run_id[:13].replace("-", ""), 16)


def new_run_id_on(partition: int, partitions: int, now_ms: int, random: Random, prefix: str = "") -> str:
    """With its `prefix`, which is hashed too. Trying other last digits is far cheaper than drawing again."""
    while True:
        stem = prefix + new_run_id(now_ms, random)[:-2]
        checksum = google_crc32c.value(stem.encode())
        for ending in _ENDINGS:
            if _home(google_crc32c.extend(checksum, ending), partitions) == partition:
                return stem + ending.decode()


def _home(checksum: int, partitions: int) -> int:
    # The high bits of a product, since a CRC's low bits repeat among similar keys.
    return ((checksum * 0x9E3779B1 & 0xFFFFFFFF) * partitions >> 32) + 1
