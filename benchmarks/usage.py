"""CPU time, memory and Postgres storage."""

from contextlib import suppress

import psutil
import psycopg

MIB = 1024 * 1024


def cpu_seconds(pid: int) -> float:
    """Of the process and its descendants, those that have ended included."""
    total = 0.0
    for process in _family(pid):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def rss_mib(pid: int) -> float:
    return float(psutil.Process(pid).memory_info().rss / MIB)


def private_mib(pid: int) -> float:
    """Without the libraries that it shares with other processes."""
    memory = psutil.Process(pid).memory_info()
    return float((memory.rss - memory.shared) / MIB)


def stored_bytes(database_url: str, schema: str = "%") -> int:
    """The size on disk of the tables with their indexes. The write-ahead log is not counted."""
    with psycopg.connect(database_url) as connection:
        query = (
            "SELECT coalesce(sum(pg_total_relation_size(relid)), 0) FROM pg_stat_user_tables WHERE schemaname LIKE %s"
        )
        ((size,),) = connection.execute(query, [schema]).fetchall()
    return int(size)


def wal_bytes(database_url: str) -> int:
    with psycopg.connect(database_url) as connection:
        ((size,),) = connection.execute("SELECT pg_current_wal_lsn() - '0/0'").fetchall()
    return int(size)


def _family(pid: int) -> list[psutil.Process]:
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]
