import psycopg
import pytest

from cauce.journal_client.memory import MemoryJournal
from cauce.service.clock import now_ms
from tests.support.history import Log, running_history


@pytest.fixture
async def log():
    return await Log(MemoryJournal(now_ms)).create()


@pytest.fixture(scope="module")
def module_database(postgres):
    return postgres.create_database()


@pytest.fixture
def database_url(module_database):
    """Emptying a database is quicker than creating one."""
    with psycopg.connect(module_database, autocommit=True) as connection:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'cauce_history'").fetchall()
        for (table,) in tables:
            connection.execute(f"DELETE FROM cauce_history.{table}")
    return module_database


@pytest.fixture
def sql(database_url):
    with psycopg.connect(database_url, autocommit=True) as connection:

        def run(query, *parameters):
            cursor = connection.execute(query, parameters or None)
            return cursor.fetchall() if cursor.description else []

        yield run


@pytest.fixture
async def history(log, database_url):
    async with running_history(log.journal, database_url) as client:
        yield client
