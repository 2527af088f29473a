"""Each mistake ends start-up with one line that says what to change, and that holds no secret."""

import psycopg
import pytest

from cauce.credentials.keyring import Keyring
from cauce.engine_client.key_check import check_keys
from cauce.offline.cluster import LocalCluster
from cauce.records.commands import PutEntry
from cauce.records.routing import CATALOG_PARTITION
from cauce.records.values import EntryKind
from cauce.service.errors import StartupError
from cauce.stream.config import StreamConfig
from tests.operations.services import Service, Stack, free_address, variables
from tests.support.local import until, wait_for

KEY = "k1:" + "A" * 43 + "="
ANOTHER_KEY_WITH_ITS_ID = "k1:" + "B" * 42 + "A="
SECRET = "hunter2"


@pytest.fixture(scope="module")
def stack(postgres):
    with Stack(postgres.create_database(), keys=KEY) as running:
        running.api.put("/api/v1/credentials/shop", json={"type": "bearer", "token": SECRET})
        yield running


@pytest.mark.parametrize(
    ("service", "settings", "advice"),
    [
        ("engine", {"journal": ""}, "set CAUCE_JOURNAL"),
        ("scheduler", {"journal": "localhost"}, "CAUCE_JOURNAL: expected host:port"),
        ("gateway", {"history": "http://127.0.0.1:1"}, "CAUCE_HISTORY: expected host:port with no scheme"),
        ("engine", {"public_url": "cauce.example.com"}, "CAUCE_PUBLIC_URL: expected a URL"),
        ("gateway", {"max_nodes": "many"}, "CAUCE_MAX_NODES"),
        ("engine", {"partitions": 5}, "CAUCE_PARTITIONS=5"),
        ("engine", {"credential_keys": SECRET}, "entry 1 of CAUCE_CREDENTIAL_KEYS"),
        ("engine", {"credential_keys": ANOTHER_KEY_WITH_ITS_ID}, "does not open the credential 'shop'"),
        ("gateway", {"credential_keys": ANOTHER_KEY_WITH_ITS_ID}, "does not open the credential 'shop'"),
        ("gateway", {"credential_keys": ""}, "'shop' needs a key in CAUCE_CREDENTIAL_KEYS"),
    ],
)
def test_a_missing_or_wrong_setting(stack, service, settings, advice):
    line = stack.launch(service, **settings).refusal()
    assert advice in line
    assert SECRET not in line
    assert ANOTHER_KEY_WITH_ITS_ID[3:] not in line


def test_a_wrong_cluster_token(stack):
    for service in [stack.launch(name, cluster_token=SECRET) for name in ("engine", "gateway", "history", "scheduler")]:
        assert "CAUCE_CLUSTER_TOKEN" in service.refusal()


def test_a_lost_key_can_be_ignored(stack):
    stack.launch("gateway", credential_keys=Keyring.generate(), ignore_lost_keys=True).wait_until_ready()


def test_a_database_that_is_unreachable_or_refuses(stack, postgres):
    nowhere = f"postgresql://cauce:{SECRET}@{free_address()}/cauce"
    wrong_password = f"postgresql://cauce:{SECRET}@{postgres.server.address}/postgres"
    cases = [("journal", nowhere), ("history", nowhere), ("journal", wrong_password)]
    for service in [stack.launch(name, database_url=url) for name, url in cases]:
        line = service.refusal()
        assert "check CAUCE_DATABASE_URL" in line
        assert SECRET not in line


@pytest.mark.parametrize("name", ["journal", "history"])
def test_a_schema_newer_than_the_release(stack, database_url, name):
    with psycopg.connect(database_url) as connection:
        connection.execute("CREATE TABLE cauce_migrations (component text, version integer)")
        connection.execute("INSERT INTO cauce_migrations VALUES (%s, 999)", [name])
    line = stack.launch(name, database_url=database_url).refusal()
    assert f"the {name} schema is at version 999" in line
    assert "upgrade Cauce" in line


def test_a_journal_that_is_not_up_yet_is_waited_for_until_sigterm():
    env = variables(journal=free_address(), listen=free_address(), health_listen=free_address())
    with Service(["serve", "engine"], env) as engine:
        wait_for(lambda: engine.probe("/healthz"))
        assert not engine.probe("/readyz")
        engine.stop()


async def test_the_key_check_sees_credentials_in_the_log_and_in_the_checkpoint():
    keyring, stranger = Keyring.parse(KEY), Keyring.parse(ANOTHER_KEY_WITH_ITS_ID)

    async def put(body):
        await cluster.call(CATALOG_PARTITION, PutEntry(EntryKind.CREDENTIAL, "shop", body, None))

    async def checkpointed():
        head = await cluster.journal.head(CATALOG_PARTITION)
        return head.checkpoint_index == head.last_index

    async def assert_only_its_key_passes():
        await check_keys(cluster.journal, keyring)
        with pytest.raises(StartupError, match="does not open"):
            await check_keys(cluster.journal, stranger)

    async with LocalCluster(None, config=StreamConfig()) as cluster:
        await put(keyring.seal("shop", {"type": "secret", "value": SECRET}))
        await assert_only_its_key_passes()
        await until(checkpointed)
        await assert_only_its_key_passes()
        await put(None)
        await check_keys(cluster.journal, stranger)
