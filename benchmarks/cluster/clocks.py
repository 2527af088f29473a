"""Wall clocks that can be set wrong while their processes run. Monotonic clocks stay true, as on a real machine."""

from pathlib import Path

# libfaketime would move the deadlines that gRPC hands to the kernel, whose own clock stays, and so invent stalls.
_PYTHON_HOOK = """
import mmap, time
with open({file!r}, "rb") as file:
    offset = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)).cast("q")
time.time_ns = lambda true=time.time_ns: true() + offset[0]
time.time = lambda: time.time_ns() / 1e9
"""


class PythonClock:
    def __init__(self, directory: Path) -> None:
        directory.mkdir()
        self._file = directory / "offset"
        self._file.write_bytes(bytes(8))
        (directory / "sitecustomize.py").write_text(_PYTHON_HOOK.format(file=str(self._file)))
        self.environment = {"PYTHONPATH": str(directory)}

    def set(self, offset_s: float) -> None:
        with self._file.open("r+b") as file:
            file.write(int(offset_s * 1e9).to_bytes(8, "little", signed=True))


class NativeClock:
    """For Postgres, by whose clock leases end."""

    def __init__(self, file: Path, library: Path) -> None:
        self._file = file
        self.set(0)
        self.environment = {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "NO_FAKE_STAT": "1",
        }

    def set(self, offset_s: float) -> None:
        staging = self._file.with_suffix(".new")
        staging.write_text(f"{offset_s:+.3f}\n")
        staging.chmod(0o644)
        staging.replace(self._file)


Clock = PythonClock | NativeClock


def libfaketime() -> Path | None:
    return next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"), None)


def forget_libfaketime(pid: int) -> None:
    """It removes these itself only when its process ends in good order."""
    for name in (f"faketime_shm_{pid}", f"sem.faketime_sem_{pid}"):
        Path("/dev/shm", name).unlink(missing_ok=True)
