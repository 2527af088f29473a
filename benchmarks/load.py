"""Closed-loop HTTP load from wrk, with every answer checked."""

import subprocess
import tempfile
from pathlib import Path

import msgspec

from benchmarks.workloads import Workload
from tests.support.tools import tool

_SCRIPT = Path(__file__).with_name("load.lua")


class Load(msgspec.Struct):
    runs: int
    wrong: int
    seconds: float
    p50_ms: float
    p99_ms: float

    @property
    def rate(self) -> float:
        return self.runs / self.seconds


def drive(url: str, workload: Workload, connections: int, seconds: int) -> Load:
    with tempfile.NamedTemporaryFile() as body:
        body.write(msgspec.json.encode(workload.request))
        body.flush()
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=60s"]
        options += [f"-H{name}: {value}" for name, value in workload.headers.items()]
        script = ["-s", str(_SCRIPT), url, "--", body.name, msgspec.json.encode(workload.answer).decode()]
        output = subprocess.run([tool("wrk"), *options, *script], capture_output=True, check=True).stdout
    load = msgspec.json.decode(output.splitlines()[-1], type=Load)
    if load.wrong or not load.runs:
        raise SystemExit(f"{url} gave {load.wrong} wrong or missing answers, and {load.runs} right ones")
    return load
