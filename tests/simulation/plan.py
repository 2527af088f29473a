"""What a seed decides before anything runs. Each leaves some faults out, so that the others get their turn."""

from dataclasses import dataclass

from cauce.stream.config import StreamConfig
from tests.simulation.workflows import startable

HOST_FAULTS = ("crash", "freeze", "hand_over", "join", "isolate", "set_clock", "journal_outage")


@dataclass(kw_only=True)
class Plan:
    partitions: int
    hosts: int
    config: StreamConfig
    steps_per_turn: int
    sweep_blobs: int
    executor_slots: int
    workflows: list[str]
    operations: int
    duration_s: float
    host_faults: list[str]
    latency_s: float
    journal_fault_rate: float
    network_fault_rate: float
    stall_rate: float
    """How often a host finds that time has passed while it was computing."""
    recovery_check_rate: float = 0.02


def draw_plan(random):
    one_of = random.choice
    faults = random.sample(HOST_FAULTS, random.randint(1, 4))
    level = one_of([1, 2, 2])
    return Plan(
        partitions=random.randint(5, 16) if random.random() < 0.1 else one_of([1, 2, 2, 3, 3, 4]),
        hosts=one_of([1, 2, 2, 3]),
        config=StreamConfig(
            format_level=level,
            first_level=level,
            inbox_commands=one_of([2, 2_000]),
            consumer_lag_entries=one_of([20, 200_000]),
            batch_bytes=one_of([1, 1_000, 1 << 20, 1 << 20]),
            checkpoint_keys=one_of([1, 8, 30, 4_000]),
            checkpoint_bytes=one_of([3_000, 1 << 22]),
            checkpoint_interval_ms=one_of([150, 500, 2_000]),
            compaction_bytes=one_of([0, 2_000]),
            cache_bytes=one_of([0, 3_000, 15_000, 1 << 24]),
            agenda_keys=one_of([1, 2, 5, 1_000]),
            outbox_commands=one_of([1, 3, 256]),
            delivery_commands=one_of([1, 3, 500]),
            lease_ms=800,
            heartbeat_ms=250,
            drain_ms=one_of([20, 500]),
        ),
        steps_per_turn=one_of([1, 3, 400, 400]),
        sweep_blobs=one_of([1, 2_000]),
        executor_slots=one_of([1, 3, 1_000]),
        workflows=random.sample(startable(level), random.randint(1, 3)),
        operations=random.randint(6, 18),
        duration_s=one_of([0.3, 1, 3]),
        host_faults=random.choices(faults, k=random.randint(1, 5)),
        latency_s=one_of([0.001, 0.005, 0.02]),
        journal_fault_rate=one_of([0, 0.01, 0.05]),
        network_fault_rate=one_of([0, 0.1, 0.3]),
        stall_rate=one_of([0, 0.02]),
    )
