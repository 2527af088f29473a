"""The test of a credential. It leaves nothing in the log, so after a crash the caller simply asks again."""

from cauce.logstream.records import Growable, Query, Reply
from cauce.records.homes import ToCatalog

TRIAL_TIMEOUT_MS = 20_000


class TryCredential(Growable, ToCatalog, Query, frozen=True):
    """Answers `Tried` once the engine has made the call."""

    id: str
    credential: str
    url: str


class Tried(Growable, Reply, frozen=True):
    done: bool
    ok: bool = False
    message: str = ""


class FinishTrial(Growable, ToCatalog, Query, frozen=True):
    id: str
    ok: bool
    message: str
