"""The data directory: one `cauce dev` at a time, its generated secrets, and `status.json`."""

import fcntl
import json
import os
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypedDict

from cauce.dev.places import is_root
from cauce.service.errors import StartupError


class ProcessStatus(TypedDict):
    name: str
    pid: int | None
    """None between a death and the restart."""
    address: str


class DataDir:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.postgres = path / "postgres"
        self.postgres_log = path / "postgres.log"
        self.mail = path / "mail"
        self.watched_files = path / "watched.json"
        self._status = path / "status.json"
        self._private = path / "private"

    @property
    def admin_token(self) -> str:
        return os.environ.get("CAUCE_ADMIN_TOKEN", "").strip() or self.remembered("admin-token", secrets.token_hex)

    def remembered(self, name: str, make: Callable[[], str]) -> str:
        """The value kept under `name`, made on first use."""
        if not (self._private / name).exists():
            self.remember(name, make())
        return (self._private / name).read_text().strip()

    def remember(self, name: str, value: str) -> None:
        self._private.mkdir(mode=0o700, exist_ok=True)
        _replace(self._private / name, value)
        # A credential that outlived its key in a power cut could never be read again.
        for written in (self._private / name, self._private, self.path):
            _flush(written)

    def write_status(self, database_url: str, services: Sequence[ProcessStatus]) -> None:
        _replace(self._status, json.dumps({"database_url": database_url, "services": services}, indent=2) + "\n")

    def write_watched_files(self, by_workflow: Mapping[str, str]) -> None:
        _replace(self.watched_files, json.dumps(by_workflow))

    def recorded_pids(self) -> list[int]:
        try:
            services: list[ProcessStatus] = json.loads(self._status.read_bytes())["services"]
        except (FileNotFoundError, ValueError):  # only a power cut tears the file, and no process outlives that
            return []
        return [service["pid"] for service in services if service["pid"]]


@contextmanager
def claim_data_dir(path: Path) -> Iterator[DataDir]:
    """The lock goes with the process, so even kill -9 leaves none behind."""
    path = path.expanduser().resolve()
    try:
        # Under root, Postgres's user has to pass through. Whatever is inside has a strict mode of its own.
        path.mkdir(mode=0o711 if is_root() else 0o700, parents=True, exist_ok=True)
        lock = (path / "cauce.lock").open("a+")
    except OSError as error:
        raise StartupError(f"cannot write to {path} ({error.strerror}): choose another --data") from None
    with lock:
        lock.seek(0)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StartupError(
                f"{path} is in use by another cauce dev (process {lock.read()}): stop it, or choose another --data"
            ) from None
        lock.truncate()
        print(os.getpid(), end="", file=lock, flush=True)
        yield DataDir(path)


def owner_only(path: str, flags: int) -> int:
    """An `opener` for `open`."""
    return os.open(path, flags, 0o600)


def _replace(path: Path, text: str) -> None:
    """A reader sees the old text or the new, never a part."""
    draft = path.with_suffix(".new")
    with open(draft, "w", opener=owner_only) as file:
        file.write(text)
    draft.replace(path)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
