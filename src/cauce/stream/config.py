"""The bounds on everything that the platform queues, batches or keeps."""

from dataclasses import dataclass

_MIB = 1024 * 1024


@dataclass(frozen=True, kw_only=True)
class StreamConfig:
    format_level: int = 1
    """A partition that is found below this level is raised to it, and takes the others along. None is lowered."""
    first_level: int = 1
    """The same for a new cluster: one whose first partition has logged nothing."""

    inbox_commands: int = 2_000
    inbox_bytes: int = 64 * _MIB
    inbox_wait_ms: int = 2_000
    consumer_lag_entries: int = 200_000
    """Past one of the inbox's three, the shares that fill it have sheddable commands refused. Past the lag, all do."""

    slice_ms: int = 4
    """How long a partition processes before it lets the others, and the network, have a turn."""
    batch_bytes: int = 2 * _MIB
    transaction_bytes: int = 64 * _MIB
    """The most that one command may log. With a batch or a checkpoint, it stays within the journal's limit."""

    checkpoint_keys: int = 1_000
    checkpoint_bytes: int = 16 * _MIB
    checkpoint_interval_ms: int = 2_000
    """A checkpoint is due at the first of these three. Together they bound the time that recovery takes.

    The bytes leave room for a large payload to come and go between two, and so be written only once.
    """
    compaction_bytes: int = _MIB
    """The log is compacted each time this much has been written, so that a quiet partition's stays readable."""

    cache_bytes: int = 64 * _MIB
    """Checkpointed state kept in memory, divided among the partitions that a host has."""
    agenda_keys: int = 1_000
    """How far each agenda reads ahead. A share with twice as many waiting has its sheddable commands refused."""

    outbox_commands: int = 256
    outbox_bytes: int = 8 * _MIB
    """A share with this much that is not yet delivered is `slowed`."""
    delivery_commands: int = 500
    delivery_bytes: int = 2 * _MIB
    resend_delay_ms: int = 100

    lease_ms: int = 3_000
    heartbeat_ms: int = 750
    drain_ms: int = 5_000
    """How long a handover waits for work in flight."""
