import subprocess
from contextlib import contextmanager

import psycopg

from cauce.dev.postgres_programs import hand_over, unprivileged
from tests.operations.load import Load
from tests.operations.services import Stack
from tests.support.local import open_directory, wait_for
from tests.support.postgres import Postgres, running_postgres

COMMIT_AWAITS_STANDBY = "SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'SyncRep'"


def ask(url, query):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(query)
        return cursor.description and cursor.fetchone()[0]


@contextmanager
def synchronous_standby(primary):
    with open_directory() as home:
        hand_over(home)
        flags = ["--write-recovery-conf", "--checkpoint=fast", f"--pgdata={home / 'postgres'}"]
        subprocess.run([primary.bin / "pg_basebackup", *flags, f"--dbname={primary.url}"], check=True, **unprivileged())
        standby = Postgres(home, [])
        standby.url = primary.url.replace(primary.server.address, standby.server.address)
        standby.start()
        try:
            ask(primary.url, "ALTER SYSTEM SET synchronous_standby_names = 'ANY 1 (*)'")
            ask(primary.url, "SELECT pg_reload_conf()")
            wait_for(lambda: ask(primary.url, "SELECT count(*) FROM pg_stat_replication WHERE sync_state = 'quorum'"))
            yield standby
        finally:
            standby.stop()


def test_a_failover_under_load_loses_and_repeats_nothing():
    with running_postgres() as primary, synchronous_standby(primary) as standby:
        both = primary.url.replace(primary.server.address, f"{primary.server.address},{standby.server.address}")
        with Stack(f"{both}?target_session_attrs=read-write") as stack, Load(stack) as load:
            load.goes_on()
            # The worst moment: the primary dies with commits that the standby never got.
            standby.stop()
            wait_for(lambda: ask(primary.url, COMMIT_AWAITS_STANDBY))
            primary.stop()
            standby.start()
            standby.promote()
            load.goes_on()
            assert "DATA LOSS" not in stack.engines[0].output
