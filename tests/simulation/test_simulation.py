import os
import subprocess
import sys
from dataclasses import replace
from functools import cache
from random import Random

import pytest

from cauce.engine.appliers import APPLIERS
from cauce.engine.work import HANDLERS
from cauce.journal_client.checksum import make_entry
from cauce.journal_client.memory import MemoryJournal
from cauce.stream.machine import StateMachine
from tests.simulation.audit import PLATFORM_COMMANDS
from tests.simulation.plan import HOST_FAULTS, draw_plan
from tests.simulation.simulation import simulate

# It needs a run that has lost part of its state.
NOT_SIMULATED = {"StrayDropped"}
RARE = {"asking", "consenting", "gated"}
"""The workflows with the rarest commands. Their seeds go first, so that the search ends sooner."""


report_of = cache(simulate)


@pytest.mark.parametrize("seed", range(30))
def test_a_seed_breaks_no_promise(seed):
    assert report_of(seed).seen["command"]


@pytest.mark.timeout(900)  # It ends as soon as all are met.
def test_the_seeds_meet_every_fault_command_and_event():
    unmet = {record.__name__ for record in (*HANDLERS, *PLATFORM_COMMANDS, *APPLIERS)} - NOT_SIMULATED
    unmet |= {*HOST_FAULTS, "journal call answer lost", "message late", "commit on partial state"}
    for seed in sorted(
        range(1_000), key=lambda seed: seed >= 60 and RARE.isdisjoint(draw_plan(Random(seed)).workflows)
    ):
        if unmet:
            unmet -= set(report_of(seed).seen)
    assert not unmet


def test_sixteen_partitions_break_no_promise():
    assert simulate(0, adjust=lambda plan: setattr(plan, "partitions", 16)).seen["CommandReceived"]


@pytest.mark.parametrize("seed", range(100, 106))
def test_after_every_command_replay_from_nothing_and_from_the_checkpoint_equal_the_live_state(seed):
    def one_command_per_entry(plan):
        plan.config = replace(plan.config, batch_bytes=1)
        plan.recovery_check_rate = 1

    seen = simulate(seed, adjust=one_command_per_entry).seen
    assert seen["recovery checked"] >= seen["command"] > 0


def test_a_seed_repeats_exactly_in_another_process(pytestconfig):
    command = [sys.executable, "-m", "tests.simulation", "--seeds", "4", "--verbose"]
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    output = subprocess.run(command, cwd=pytestconfig.rootpath, env=environment, capture_output=True, text=True).stdout
    assert output.splitlines()[:4] == [f"seed {seed}: {report_of(seed).fingerprint}" for seed in range(4)]


class UnfencedJournal(MemoryJournal):
    """Takes an earlier owner's append, at the end of the log."""

    async def append(self, partition, epoch, entries, checkpoint=None):
        head = await self.head(partition)
        if epoch != head.epoch:
            (entry,) = entries
            entries = [make_entry(head.last_index + 1, entry.asqn and head.last_asqn + 1, entry.data)]
        await super().append(partition, head.epoch, entries, checkpoint)


def test_it_catches_a_journal_without_fencing():
    with pytest.raises(AssertionError, match=r"twice|repeats|differs from replay"):
        for seed in range(40):
            simulate(seed, journal_type=UnfencedJournal)


def test_it_catches_a_receiver_without_deduplication(monkeypatch):
    process = StateMachine.process

    def process_whatever_its_number(machine, request):
        machine.outbox.received_from = lambda _: request.sequence - 1
        return process(machine, request)

    monkeypatch.setattr(StateMachine, "process", process_whatever_its_number)
    with pytest.raises(AssertionError, match="came twice"):
        for seed in range(40):
            simulate(seed)
