"""The sessions that `cauce login` keeps, each in a file of its own that only the user can read."""

import hashlib
import os
from pathlib import Path


def saved_token(url: str) -> str:
    try:
        return _file(url).read_text()
    except (OSError, RuntimeError):  # A container may have no home.
        return ""


def save_token(url: str, token: str) -> None:
    (file := _file(url)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(file, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as opened:
        opened.write(token)


def forget_token(url: str) -> None:
    _file(url).unlink(missing_ok=True)


def root_of(url: str) -> str:
    return url.strip().rstrip("/").removesuffix("/api/v1")


def _file(url: str) -> Path:
    home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return home / "cauce" / "logins" / hashlib.sha256(root_of(url).encode(errors="replace")).hexdigest()[:32]
