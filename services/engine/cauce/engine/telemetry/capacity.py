"""How full the pools are that an engine's effects share."""

from prometheus_client import Gauge

from cauce.effects.capacity import Capacity

_SLOTS = Gauge("cauce_engine_effect_slots_used", "Effects that hold one of CAUCE_EFFECT_SLOTS")
_BYTES = Gauge("cauce_engine_effect_bytes_used", "What requests and answers hold of CAUCE_EFFECT_BYTES")


def watch_capacity(capacity: Capacity) -> None:
    _SLOTS.set_function(lambda: capacity.slots.capacity - capacity.slots.free)
    _BYTES.set_function(lambda: capacity.memory.capacity - capacity.memory.free)
