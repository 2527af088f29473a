"""The last release's real code and today's, in one cluster."""

import time
from datetime import datetime

import pytest

from cauce.logstream.records import NEWEST_LEVEL
from tests.operations.load import Load
from tests.operations.long_runs import LongRuns
from tests.operations.services import Stack
from tests.support.definitions import chain
from tests.support.local import wait_for
from tests.support.mock_api import MockApi
from tests.support.release import release_environment

TODAY = {"PYTHONPATH": ""}


class Operator:
    def __init__(self, stack, load):
        self._stack, self._load = stack, load
        self.halves = stack.services[0::2], stack.services[1::2]
        """Each has a replica of every service."""

    def replace(self, services, env):
        """One at a time."""
        for service in services:
            addresses = [service.env["CAUCE_HTTP_LISTEN"]] if service in self._stack.gateways else []
            for address in addresses:
                self._load.avoid(address)
            service.stop()
            service.env |= env
            service.start()
            service.wait_until_ready()
            self._load.gateways += addresses
            wait_for(self._engines_share)
            self._load.goes_on()

    def wait_for_checkpoints(self):
        """So that the next owners read stored state, and not only the log."""
        written = [partition["lastIndex"] for partition in self._partitions()]
        wait_for(lambda: all(p["checkpointIndex"] >= last for p, last in zip(self._partitions(), written, strict=True)))

    def raises_logged(self):
        """The levels in each partition's log, from now on."""
        starts = {partition["partition"]: partition["lastIndex"] for partition in self._partitions()}
        levels = dict.fromkeys(starts)

        def logged():
            for partition, start in starts.items():
                query = {"fromIndex": start, "limit": 1000}
                page = self._stack.api.get(f"/api/v1/partitions/{partition}/log", params=query).json()
                starts[partition] = page["nextIndex"]
                for record in page["records"]:
                    if record["type"] == "LevelRaised":
                        levels[partition] = record["fields"]["level"]
            return set(levels.values())

        return logged

    def level(self):
        return self._stack.api.get("/api/v1/cluster").json()["formatLevel"]

    def _partitions(self):
        return self._stack.api.get("/api/v1/cluster").json()["partitions"]

    def _engines_share(self):
        owners = {partition["address"] for partition in self._partitions()}
        return owners == {engine.env["CAUCE_LISTEN"] for engine in self._stack.engines}


def fired_each_second(stack, workflow, until_s):
    runs = (stack.api.get(f"/api/v1/runs/{run}").json() for run in stack.statuses(workflow))
    fired = sorted(int(datetime.fromisoformat(run["scheduledAt"]).timestamp()) for run in runs)
    return [second for second in fired if second <= until_s] == list(range(fired[0], until_s + 1))


@pytest.mark.timeout(900)  # Over forty processes start, which is slow on a busy machine.
def test_an_upgrade_a_rollback_and_a_raise_under_load_fail_no_request_and_lose_no_run(database_url):
    release = release_environment()
    with MockApi() as receiver, Stack(database_url, replicas=2, schedulers=2, env=release) as stack:
        with Load(stack) as load:
            operator = Operator(stack, load)
            first, second = operator.halves
            ticking = stack.deploy(chain(schedule="* * * * * *", missedRuns="all"))
            oldest = LongRuns(stack, receiver, "oldest")
            old = LongRuns(stack, receiver, "old")

            operator.replace(first, TODAY)
            mixed = LongRuns(stack, receiver, "mixed")
            old.finish()
            operator.wait_for_checkpoints()
            operator.replace(second, TODAY)
            new = LongRuns(stack, receiver, "new")
            newest = LongRuns(stack, receiver, "newest")
            operator.wait_for_checkpoints()

            operator.replace(first, release)
            mixed.finish()
            operator.replace(second, release)
            new.finish()

            operator.replace(first, TODAY)
            operator.replace(second, TODAY)
            assert operator.level() == 1
            levels = operator.raises_logged()
            operator.replace(stack.engines[:1], {"CAUCE_FORMAT_LEVEL": str(NEWEST_LEVEL)})
            wait_for(lambda: levels() == {NEWEST_LEVEL} == {operator.level()})
            oldest.finish()
            newest.finish()
        assert not load.refusals
        ended_s = int(time.time())
        wait_for(lambda: fired_each_second(stack, ticking, ended_s))
        # A service that cannot read what another wrote may be covered for by its peer, so that only its log tells.
        for service in stack.services:
            assert "Traceback" not in service.output
            assert "does not know" not in service.output
