"""The catalog partition orders every change to a definition, credential or token, and copies it to the others."""

from bisect import bisect_right
from contextlib import suppress

from cauce.credentials.keyring import KeyringError, describe
from cauce.credentials.registry import above
from cauce.engine.handlers.permits import serve_gate
from cauce.engine.handlers.schedules import update_schedule
from cauce.engine.handlers.slots import stir_pools
from cauce.engine.handlers.triggers import update_triggers
from cauce.engine.handlers.variables import seed_variables
from cauce.engine.topics import copies_topic
from cauce.engine.work import Work, handler
from cauce.logstream.records import NEWEST_LEVEL
from cauce.records.catalog_events import CopyConfirmed, EntryDeleted, EntryPut
from cauce.records.commands import GetEntry, ListEntries, ListVersions, PutEntry
from cauce.records.internal import ConfirmCopy, CopyEntry, SendCopy
from cauce.records.names import namespace_of
from cauce.records.replies import Entries, EntryStored, Reason
from cauce.records.routing import CATALOG_PARTITION
from cauce.records.values import CatalogEntry, EntryKind
from cauce.workflow.definition.compile import check_definition_limits, features_of
from cauce.workflow.definition.problems import DefinitionError, Problem
from cauce.workflow.definition.workflow import Workflow
from cauce.workflow.levels import above_level
from cauce.workflow.limits import MIB
from cauce.workflow.values import loads

_PAGE_BYTES = 8 * MIB
_KINDS_OF_LEVEL_2 = {
    EntryKind.PERSON: "signing in",
    EntryKind.MEMBERS: "giving a role",
    EntryKind.NAMESPACE: "a namespace",
    EntryKind.HOLD: "pausing",
}


@handler
def put_entry(work: Work, command: PutEntry) -> None:
    kind, name = command.kind, command.name
    current = work.tables.entry(kind, name)
    changed = command.body != (current.body if current else None)
    version = current.version if current else 0
    if command.body is None and current is None:
        work.reject(Reason.NOT_FOUND, f"there is no {kind} named {name!r}")
        return
    # An unchanged body passes, so that a save whose answer was lost can be sent again.
    if changed and command.expected_version not in (None, version):
        found = f"version {version}" if version else "none"
        work.reject(Reason.CONFLICT, f"expected version {command.expected_version} of {name!r}, found {found}")
        return
    if changed and (too_new := _above_level(work, command)):
        work.reject(Reason.INVALID, above_level(*too_new))
        return
    if changed:
        try:
            change_entry(work, kind, name, command.body)
        except DefinitionError as error:
            work.reject(Reason.INVALID, f"the engine cannot run this definition: {error}")
            return
        if kind is EntryKind.CREDENTIAL and command.body is None and work.tables.entry(EntryKind.CONSENT, name):
            change_entry(work, EntryKind.CONSENT, name, None)
    head = work.tables.heads[f"{kind}/{name}"]
    topic = copies_topic(kind, name, head.revision) if head.awaited else None
    work.result.with_response(EntryStored(head.version, changed, not head.awaited), topic)


@handler
def send_copy(work: Work, command: SendCopy) -> None:
    entry = work.tables.entry(EntryKind.WORKFLOW, command.name, command.version) if command.version else None
    work.result.send(command.partition, CopyEntry(EntryKind.WORKFLOW, command.name, command.revision, entry))


@handler
def copy_entry(work: Work, command: CopyEntry) -> None:
    _store(work, command, ())
    version = work.tables.heads[f"{command.kind}/{command.name}"].version
    confirmation = ConfirmCopy(command.kind, command.name, command.revision, version, work.context.partition)
    work.send(confirmation)


@handler
def confirm_copy(work: Work, command: ConfirmCopy) -> None:
    work.result.append_record(CopyConfirmed(command.kind, command.name, command.partition, command.revision))
    key = f"{command.kind}/{command.name}"
    if all(revision != command.revision for revision, _ in work.tables.heads[key].awaited):
        topic = copies_topic(command.kind, command.name, command.revision)
        work.result.notify(topic, EntryStored(command.version, True, True))


@handler
def get_entry(work: Work, command: GetEntry) -> None:
    if (entry := work.tables.entry(command.kind, command.name, command.version)) is not None:
        work.result.with_response(Entries((entry,)))
    elif command.version:
        work.reject(Reason.NOT_FOUND, f"there is no version {command.version} of {command.name!r}")
    else:
        work.reject(Reason.NOT_FOUND, f"there is no {command.kind} named {command.name!r}")


@handler
def list_entries(work: Work, command: ListEntries) -> None:
    namespace = namespace_of(command.after)
    names = [name for name in work.tables.names.get(command.kind) or () if namespace_of(name) == namespace]
    start = bisect_right(names, command.after)
    keys = [f"{command.kind}/{name}" for name in names[start : start + command.limit]]
    work.tables.heads.prefetch(keys)
    _answer_page(work, [f"{key}/{work.tables.heads[key].version}" for key in keys], len(names) - start)


@handler
def list_versions(work: Work, command: ListVersions) -> None:
    if (head := work.tables.heads.get(key := f"{EntryKind.WORKFLOW}/{command.workflow}")) is None:
        work.reject(Reason.NOT_FOUND, f"there is no workflow named {command.workflow!r}")
        return
    versions = range(min(command.below - 1, head.version) if command.below else head.version, 0, -1)
    _answer_page(work, [f"{key}/{version}" for version in versions[: command.limit]], len(versions))


def change_entry(work: Work, kind: EntryKind, name: str, body: bytes | None) -> None:
    head = work.tables.heads.get(f"{kind}/{name}")
    version, revision = (head.version + 1, head.revision + 1) if head else (1, 1)
    if kind is EntryKind.WORKFLOW:
        update_schedule(work, name, version, None if body is None else _deployable(work, body).options)
    entry = None if body is None else CatalogEntry(kind, name, version, body, work.result.now_ms)
    copy = CopyEntry(kind, name, revision, entry)
    others = tuple(each for each in range(1, work.context.partitions + 1) if each != CATALOG_PARTITION)
    _store(work, copy, others)
    # While an earlier copy is unconfirmed it may still be unsent, and this one must not overtake it.
    one_by_one = len(body or b"") * len(others) > _PAGE_BYTES or (head is not None and bool(head.awaited))
    for partition in others:
        if one_by_one and kind is EntryKind.WORKFLOW and work.tables.level >= SendCopy.format_level:
            work.send(SendCopy(name, revision, version if entry else 0, partition))
        else:
            work.result.send(partition, copy)


def _above_level(work: Work, command: PutEntry) -> tuple[str, int] | None:
    level, keyring = work.tables.level, work.environment.keyring
    if level < 2 and (feature := _KINDS_OF_LEVEL_2.get(command.kind)):
        return feature, 2
    if level < NEWEST_LEVEL and command.kind is EntryKind.CREDENTIAL and command.body is not None:
        with suppress(KeyringError):
            return above(level, keyring.open(command.name, command.body) if keyring else describe(command.body))
    return None


def _deployable(work: Work, body: bytes) -> Workflow:
    """Limits, modules and the level are checked here alone, so that no later change to them strands a run."""
    check_definition_limits(loads(body), work.environment.limits)
    return runnable(work, work.environment.compiled(body))


def runnable(work: Work, workflow: Workflow) -> Workflow:
    """Raises DefinitionError if this engine lacks a module for it, or the cluster a level."""
    problems = workflow.lacks()
    if work.tables.level < NEWEST_LEVEL:
        new = [feature for feature in features_of(workflow) if feature.level > work.tables.level]
        problems += [Problem.at(location, above_level("this", level)) for level, location in new]
    if problems:
        raise DefinitionError(problems)
    return workflow


def _store(work: Work, copy: CopyEntry, awaited: tuple[int, ...]) -> None:
    if copy.entry is None:
        work.result.append_record(EntryDeleted(copy.kind, copy.name, copy.revision, awaited))
    else:
        work.result.append_record(EntryPut(copy.entry, copy.revision, awaited))
    if copy.kind is EntryKind.WORKFLOW:
        if copy.entry is not None:
            seed_variables(work, copy.entry)
        stir_pools(work, copy.name)
        update_triggers(work, copy.name, copy.entry.body if copy.entry else None)
    elif copy.kind is EntryKind.HOLD:
        name, _, kind = copy.name.partition(" ")
        if kind == EntryKind.WORKFLOW:
            stir_pools(work, name)
        else:
            serve_gate(work, name)
    elif copy.kind is EntryKind.CREDENTIAL and work.tables.level >= 2:
        # Its limits may have changed, and a pause that was asked of the old secret is not the new one's.
        serve_gate(work, copy.name, closed_until_ms=0, failures=0)


def _answer_page(work: Work, keys: list[str], available: int) -> None:
    work.tables.entries.prefetch(keys)
    entries: list[CatalogEntry] = []
    size_bytes = 0
    for key in keys:
        entries.append(work.tables.entries[key])
        if (size_bytes := size_bytes + len(entries[-1].body)) > _PAGE_BYTES:
            break
    work.result.with_response(Entries(tuple(entries), len(entries) < available))
