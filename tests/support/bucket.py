"""An S3 server of the test's own: SeaweedFS, from conda-forge."""

import json
import subprocess
from contextlib import contextmanager, suppress
from datetime import timedelta

from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.support.local import free_port, open_directory, wait_for
from tests.support.tools import tool

_KEYS = {"accessKey": "tests", "secretKey": "the-secret-of-these-tests"}
_PORTS = [f"{server}.port{kind}" for server in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


@contextmanager
def running_bucket():
    """Yields the AWS_* variables that reach the bucket `files`, and a function that lists its keys."""
    ports = {name: free_port() for name in _PORTS}
    env = {
        "AWS_ENDPOINT": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ALLOW_HTTP": "true",
        "AWS_ACCESS_KEY_ID": _KEYS["accessKey"],
        "AWS_SECRET_ACCESS_KEY": _KEYS["secretKey"],
    }
    with open_directory() as home, (home / "log").open("wb") as log:
        identity = {"name": "tests", "credentials": [_KEYS], "actions": ["Admin", "Read", "Write", "List"]}
        (home / "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = [tool("weed", "seaweedfs"), "server", "-s3", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        command += ["-s3.config=s3.json", "-master.volumeSizeLimitMB=64", "-volume.max=20", "-master.telemetry=false"]
        command += ["-s3.port.iceberg=0", *(f"-{name}={port}" for name, port in ports.items())]
        with subprocess.Popen(command, cwd=home, stdout=log, stderr=log) as server:
            retries = {"max_retries": 0, "retry_timeout": timedelta(seconds=1)}
            config = {name.lower(): value for name, value in env.items() if name != "AWS_ALLOW_HTTP"}
            store = S3Store("files", config=config, client_options={"allow_http": True}, retry_config=retries)

            def takes_writes():
                assert server.poll() is None, (home / "log").read_text()[-2_000:]
                with suppress(BaseError, OSError):
                    return store.put("ready", b"yes")  # The first write makes the bucket.

            try:
                wait_for(takes_writes)
                store.delete("ready")
                yield env, lambda: sorted(each["path"] for each in store.list().collect())
            finally:
                server.kill()
