"""A question is a job, and then runs, each after the definition that it ran on. All travel as MessagePack."""

from enum import StrEnum
from typing import TypeAlias

from msgspec import Struct

from cauce.history_client.views import Run
from cauce.workflow.usage import Usage

TIMEOUT_S = 300


class Setting(Struct, frozen=True, tag=True):
    """Comes before the job, if the runs are not of `default`."""

    namespace: str
    env: dict[str, str]


class Calling(Struct, frozen=True):
    """Models are to be called for real."""

    namespace: str
    networks: tuple[str, ...] | None
    """The namespace's own, if it has any."""
    credentials: dict[str, bytes]
    """Sealed."""


class Rehearse(Struct, frozen=True, tag=True):
    """Answered by a `Report`."""

    workflow: str
    draft: bytes
    calling: Calling | None = None


class Export(Struct, frozen=True, tag=True):
    """Answered by the one run as a test file."""


class Test(Struct, frozen=True, tag=True):
    """Answered by verdicts."""

    draft: bytes
    suite: bytes


class Version(Struct, frozen=True, tag=True):
    number: int
    definition: bytes


class Recorded(Struct, frozen=True, tag=True):
    run: Run


Part: TypeAlias = Setting | Rehearse | Export | Test | Version | Recorded


class Aspect(StrEnum):
    REQUEST = "request"
    OUTPUT = "output"
    PATH = "path"
    ERROR = "error"
    ITEMS = "items"
    TIMING = "timing"
    ANSWER = "answer"
    ENDING = "ending"


class Change(Struct, frozen=True):
    """Values are JSON text, cut if they are long, or None where there is none."""

    path: str
    recorded: str | None
    rehearsed: str | None


class Example(Struct, frozen=True, rename="camel"):
    workflow_id: str
    version: int
    iteration: tuple[int, ...]
    stopped_at: str | None
    """The node for which nothing was recorded, so that going on would have been a guess."""
    changes: list[Change]


class Group(Struct, rename="camel"):
    """The runs that first differ at the same node in the same way."""

    node_id: str | None
    kind: Aspect
    summary: str
    example: Example
    runs: int = 0
    same_result: int = 0
    """How many of them still make the same requests, give the same answer and end alike."""


class Talk(Struct, frozen=True):
    """What the models of one run did. Texts are cut if they are long."""

    calls: list[str]
    answers: list[str]
    usage: Usage


class Retrial(Struct, frozen=True, rename="camel"):
    workflow_id: str
    same: bool
    """The models made the same calls, and gave the same answers."""
    recorded: Talk
    rehearsed: Talk
    stopped_at: str | None
    reason: str | None
    """Why it stopped there, or the error in which it ended."""


class Retrials(Struct):
    recorded: Usage = Usage()
    rehearsed: Usage = Usage()
    runs: list[Retrial] = []


class Report(Struct):
    workflow: str
    runs: int = 0
    same: int = 0
    different: int = 0
    skipped: int = 0
    groups: list[Group] = []
    renamed: dict[str, str] = {}
    """The draft's ids for recorded nodes that it has under another."""
    models: Retrials | None = None
    """In place of `groups`, if models were called."""


class TestVerdict(Struct, frozen=True):
    name: str
    passed: bool
    problems: list[str]


class Answer(Struct, frozen=True):
    """One of these is set."""

    report: Report | None = None
    test_file: bytes = b""
    refusal: str = ""
    verdicts: list[TestVerdict] = []
