"""A real Postgres for tests, set up as `cauce dev` sets up its own."""

import secrets
import signal
import subprocess
from contextlib import contextmanager

import psycopg

from cauce.dev.postgres import PrivatePostgres
from cauce.dev.postgres_programs import unprivileged
from tests.support.local import free_port, open_directory, wait_for


class Postgres:
    def __init__(self, home, flags):
        self.server = PrivatePostgres(home / "postgres", free_port(), secrets.token_hex(8))
        self.url, self.bin = self.server.url, self.server.bin
        self._command = [*self.server.command, *flags]
        self._data = home / "postgres"
        self._log = home / "postgres.log"

    def start(self):
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(self._command, stderr=log, env=self.server.environment, **unprivileged())
        wait_for(self._is_ready)

    def _is_ready(self):
        assert self.process.poll() is None, self._log.read_text()
        return self.server.is_ready(self.process.pid)

    def promote(self):
        """Not by `pg_promote()`, which recovery may cancel like any query."""
        subprocess.run([self.bin / "pg_ctl", "promote", f"--pgdata={self._data}"], check=True, **unprivileged())

    def stop(self):
        """As abruptly as a crash: the next start recovers from the write-ahead log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def create_database(self):
        """The URL of a new, empty database."""
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.url.rpartition('/')[0]}/{name}"


@contextmanager
def running_postgres(*flags):
    """A server of one's own, for tests that stop it. Flags are such as "--max_connections=5"."""
    with open_directory() as home:
        postgres = Postgres(home, flags)
        postgres.start()
        try:
            yield postgres
        finally:
            postgres.stop()
