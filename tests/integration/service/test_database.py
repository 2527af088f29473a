import asyncio

import pytest

from cauce.service.database import migrate, open_pool
from cauce.service.errors import StartupError
from tests.support.local import free_port


@pytest.fixture
def scripts(tmp_path):
    (tmp_path / "0001_table.sql").write_text("CREATE TABLE notes (text text); INSERT INTO notes VALUES ('100%');")
    return tmp_path


async def notes(pool):
    async with pool.connection() as connection:
        return [text for (text,) in await (await connection.execute("SELECT text FROM notes")).fetchall()]


async def test_replicas_that_start_together_apply_each_migration_once(database_url, scripts):
    async with open_pool(database_url, min_size=4) as pool:
        await pool.wait()
        await asyncio.gather(*(migrate(pool, "notes", scripts) for _ in range(4)))
        (scripts / "0002_more.sql").write_text("INSERT INTO notes VALUES ('second')")
        await asyncio.gather(*(migrate(pool, "notes", scripts) for _ in range(4)))
        assert await notes(pool) == ["100%", "second"]


async def test_a_migration_that_loses_a_deadlock_with_a_running_replica_is_tried_again(database_url, scripts):
    (scripts / "0002_other.sql").write_text("CREATE TABLE other ()")
    async with open_pool(database_url, min_size=2) as pool:
        await migrate(pool, "notes", scripts)
        (scripts / "0003_both.sql").write_text("ALTER TABLE notes ADD a int; ALTER TABLE other ADD a int")
        async with pool.connection() as replica, replica.transaction():
            await replica.execute("SET LOCAL deadlock_timeout = '1h'; SELECT FROM other")
            # The migration must look for a deadlock only once there is one.
            async with pool.connection() as gate, gate.transaction():
                await gate.execute("SELECT FROM notes")
                migrating = asyncio.create_task(migrate(pool, "notes", scripts))
                await until_waiting(gate, 1)
                reading = asyncio.create_task(replica.execute("SELECT FROM notes"))
                await until_waiting(gate, 2)
            await reading
        await migrating
        async with pool.connection() as connection:
            await connection.execute("SELECT notes.a, other.a FROM notes, other")


async def until_waiting(connection, count):
    query = """SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database
        WHERE NOT granted AND relation = 'notes'::regclass AND datname = current_database()"""
    while await (await connection.execute(query)).fetchone() != (count,):
        await asyncio.sleep(0.01)


async def test_a_failed_migration_changes_nothing(database_url, scripts):
    async with open_pool(database_url) as pool:
        await migrate(pool, "notes", scripts)
        (scripts / "0002_broken.sql").write_text("DELETE FROM notes; SELECT * FROM nowhere")
        with pytest.raises(StartupError, match="nowhere"):
            await migrate(pool, "notes", scripts)
        assert await notes(pool) == ["100%"]


async def test_an_addition_does_not_keep_an_older_release_from_starting(database_url, scripts):
    (scripts / "additions").mkdir()
    addition = scripts / "additions" / "0001_later.sql"
    addition.write_text("CREATE TABLE later ()")
    async with open_pool(database_url) as pool:
        await migrate(pool, "notes", scripts)
        await migrate(pool, "notes", scripts)
        addition.unlink()
        await migrate(pool, "notes", scripts)
        async with pool.connection() as connection:
            assert await (await connection.execute("SELECT count(*) FROM later")).fetchone() == (0,)


async def test_a_newer_schema_is_refused(database_url, scripts):
    newer = scripts / "0002_newer.sql"
    newer.write_text("SELECT 1")
    async with open_pool(database_url) as pool:
        await migrate(pool, "notes", scripts)
        newer.unlink()
        with pytest.raises(StartupError, match=r"version 2, .* up to 1: upgrade"):
            await migrate(pool, "notes", scripts)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://cauce:hunter2@{live}/postgres", "password authentication failed"),
        ("postgresql://cauce:hunter2@{dead}/postgres", "refused"),
        ("mysql://cauce:hunter2@{dead}/postgres", "must look like"),
    ],
)
async def test_an_unusable_database_gets_one_line_without_the_password(postgres, url, cause):
    url = url.format(live=postgres.server.address, dead=f"127.0.0.1:{free_port()}")
    with pytest.raises(StartupError, match=cause) as raised:
        await open_pool(url, startup_wait_s=0.1).__aenter__()
    message = str(raised.value)
    assert "CAUCE_DATABASE_URL" in message
    assert "\n" not in message
    assert "hunter2" not in message
