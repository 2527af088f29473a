"""What an engine's partitions share: settings, randomness, and caches that are pure functions of their keys."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from random import Random, SystemRandom
from typing import Any

from cachetools import LRUCache

from cauce.credentials.keyring import Keyring, KeyringError
from cauce.credentials.terms import Terms
from cauce.engine.feeds import Feeds
from cauce.engine.telemetry.observer import Observer
from cauce.records.drafts import Draft
from cauce.workflow.definition.compile import compile_deployed
from cauce.workflow.definition.trial import for_trial
from cauce.workflow.definition.workflow import Workflow
from cauce.workflow.limits import MIB, Limits
from cauce.workflow.module import Module
from cauce.workflow.registry import installed_modules
from cauce.workflow.values import Json, loads

_ENV_PREFIX = "CAUCE_ENV_"
_COMPILED_WORKFLOWS = 1_000
_COMPILED_DRAFTS = 32
"""A cache of their own, so that no amount of editing evicts a live workflow."""
_DECODED_BYTES = 24 * MIB


def template_env(variables: Mapping[str, str]) -> dict[str, str]:
    """What `{{_env.NAME}}` may see of the process's environment."""
    return {name.removeprefix(_ENV_PREFIX): value for name, value in variables.items() if name.startswith(_ENV_PREFIX)}


@dataclass(kw_only=True)
class Environment:
    limits: Limits = field(default_factory=Limits.read)
    modules: Mapping[str, Module[Any]] = field(default_factory=installed_modules)
    random: Random = field(default_factory=SystemRandom)
    env: Mapping[str, str] = field(default_factory=dict)
    keyring: Keyring | None = None
    public_url: str = ""
    links_lead_to: str = ""
    """A namespace whose runs a rehearsal plays under their bare names."""
    offloads: bool = True
    """False in the sandbox, which performs no jobs."""
    observer: Observer = field(default_factory=Observer)
    feeds: Feeds = field(default_factory=Feeds)
    steps_per_turn: int = 400
    """A run yields after this many steps, or after the platform's slice of time if that comes first."""
    retry_jitter: float = 0.25
    """The pause before a retry is longer by up to this share of itself."""
    fires_triggers: bool = True
    """Off where one run is played or tried."""
    gathers: bool = True
    """Off where a run is played or tried, whose input is what `debounce` or `batch` has made already."""
    before_visit: Callable[[Any], None] | None = None
    """Gets each new `Visit` before its node runs, so that the sandbox can set its clock and its seed."""

    def __post_init__(self) -> None:
        self.compiled: Callable[[bytes], Workflow] = lru_cache(_COMPILED_WORKFLOWS)(self._compile)
        self.compiled_draft: Callable[[Draft], Workflow] = lru_cache(_COMPILED_DRAFTS)(self._compile_draft)
        self.terms: Callable[[str, bytes], Terms] = lru_cache(_COMPILED_WORKFLOWS)(self._read_terms)
        """Of a sealed credential, with its name."""
        self._decoded: LRUCache[bytes, tuple[Json, int]] = LRUCache(_DECODED_BYTES, lambda entry: entry[1])

    def decoded(self, blob: bytes) -> Json:
        """A large payload as a value that all its readers share, so that ten nodes in a row decode it once."""
        if (entry := self._decoded.get(blob)) is None:
            entry = self._decoded[blob] = loads(blob), min(len(blob), _DECODED_BYTES)
        return entry[0]

    def _compile(self, body: bytes) -> Workflow:
        return compile_deployed(loads(body), self.modules)

    def _compile_draft(self, draft: Draft) -> Workflow:
        return for_trial(self.compiled(draft.definition), draft.stop_after, draft.trigger)

    def _read_terms(self, name: str, body: bytes) -> Terms:
        """None apply to a credential that cannot be opened: its calls fail, and say why."""
        with suppress(KeyringError):
            if self.keyring is not None:
                return Terms.of(self.keyring.open(name, body))
        return Terms()
