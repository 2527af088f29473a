"""PgBouncer in transaction mode, in front of a test's database."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from psycopg.conninfo import conninfo_to_dict

from cauce.dev.postgres_programs import unprivileged
from tests.support.local import free_port, open_directory

PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
needs_pgbouncer = pytest.mark.skipif(
    PGBOUNCER is None, reason="needs PgBouncer, which conda-forge lacks: apt-get install pgbouncer"
)

CONFIG = """\
[databases]
* = host={host} port={port}

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {listen_port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {users}
pool_mode = transaction
"""


@contextmanager
def pooled(database_url, **settings):
    """The pool's URL. It may take a moment to listen."""
    server, port = conninfo_to_dict(database_url), free_port()
    with open_directory() as home:
        config, users = home / "pgbouncer.ini", home / "users.txt"
        users.write_text(f'"{server["user"]}" "{server["password"]}"\n')
        lines = "".join(f"{name} = {value}\n" for name, value in settings.items())
        config.write_text(CONFIG.format(**server, listen_port=port, users=users) + lines)
        for path in (config, users):
            path.chmod(0o644)
        with subprocess.Popen([PGBOUNCER, config], **unprivileged()) as process:
            try:
                yield database_url.replace(f":{server['port']}/", f":{port}/")
            finally:
                process.kill()
