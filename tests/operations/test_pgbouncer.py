import psycopg

from tests.operations.load import Load
from tests.operations.services import Stack
from tests.support.pgbouncer import needs_pgbouncer, pooled

# Fewer servers than clients, each wiped after every transaction: whatever rests on a session fails at once.
FORGETFUL = {"default_pool_size": 4, "server_reset_query": "DISCARD ALL", "server_reset_query_always": 1}


@needs_pgbouncer
def test_everything_works_through_pgbouncer_in_transaction_mode(database_url):
    with pooled(database_url, **FORGETFUL) as url, Stack(url) as stack:
        with Load(stack) as load:
            load.goes_on()
            load.goes_on()
        assert not load.refusals
        assert "Postgres failed" not in stack.journals[0].output
        assert "has stopped" not in stack.histories[0].output
        with psycopg.connect(url) as connection:
            [(runs,)] = connection.execute("SELECT count(DISTINCT workflow_id) FROM workflowstates")
        assert runs == len(load.accepted)
