"""How each event changes the state. Replay runs these and nothing else."""

from cauce.engine.appliers.registry import APPLIERS
from cauce.service.discovery import import_all

import_all(__name__, __path__)

__all__ = ["APPLIERS"]
