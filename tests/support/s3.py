"""A real S3 server, which checks signatures: SeaweedFS from conda-forge, on loopback."""

import json
import subprocess
from contextlib import contextmanager, suppress

import httpx

from tests.support.local import free_port, open_directory, wait_for
from tests.support.tools import tool

KEYS = {"accessKeyId": "AKIDOFTHESETESTS", "secretAccessKey": "made/up+secret/of/these/tests"}


@contextmanager
def running_s3():
    """Its URL."""
    key = {"accessKey": KEYS["accessKeyId"], "secretKey": KEYS["secretAccessKey"]}
    identity = {"name": "tests", "credentials": [key], "actions": ["Admin", "Read", "List", "Write"]}
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    url = f"http://127.0.0.1:{ports['s3.port']}"
    with open_directory() as home, (home / "output.txt").open("wb") as output:
        (home / "s3.json").write_text(json.dumps({"identities": [identity]}))
        flags = ports | {
            "ip": "127.0.0.1",
            "dir": ".",
            "master.peers": "none",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 16,
            "volume.minFreeSpace": "16MiB",
            "filer.localSocket": "filer.sock",
            "s3.localSocket": "s3.sock",
            "s3.config": "s3.json",
            "s3.port.iceberg": 0,
        }
        command = [tool("weed", "seaweedfs"), "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]

        def answers():
            assert process.poll() is None, (home / "output.txt").read_text()
            with suppress(httpx.TransportError):
                return httpx.get(url, trust_env=False)

        with subprocess.Popen(command, cwd=home, stdout=output, stderr=output) as process:
            try:
                wait_for(answers)
                yield url
            finally:
                process.kill()
