"""How each event changes the state. Replay runs these and nothing else."""

from cauce.engine.appliers import blobs, catalog, coordination, damage, drafts, loops, runs, steps, tasks
from cauce.engine.appliers.registry import APPLIERS

__all__ = ["APPLIERS", "blobs", "catalog", "coordination", "damage", "drafts", "loops", "runs", "steps", "tasks"]
