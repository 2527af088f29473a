"""A definition's warnings, with those that only the cluster can give."""

import asyncio

from cauce.credentials.keyring import describe
from cauce.engine_client.api import NoOwner, OutcomeUnknown, Overloaded
from cauce.gateway.catalog import Catalog
from cauce.gateway.problems import FieldError, Problem
from cauce.records.commands import GetEntry
from cauce.records.values import EntryKind
from cauce.service.clock import now_ms
from cauce.workflow.definition.warnings import MAX_WARNINGS, Reference, find_warnings, references
from cauce.workflow.definition.workflow import Workflow
from cauce.workflow.marks import Kind

_ENTRY_KINDS: dict[Kind, EntryKind] = {"credential": EntryKind.CREDENTIAL, "workflow": EntryKind.WORKFLOW}
_PATIENCE_S = 5
_MAX_SUGGESTED_FROM = 200


async def warnings_about(workflow: Workflow, catalog: Catalog, dev: bool) -> list[FieldError]:
    found, named = await asyncio.to_thread(lambda: (find_warnings(workflow, now_ms()), list(references(workflow))))
    # `cauce dev` keeps the mail while there is no such credential.
    named = [each for each in named if not (dev and (each.kind, each.name) == ("credential", "smtp"))]
    warnings = [FieldError(problem.path, problem.message) for problem in found]
    try:
        async with asyncio.timeout(_PATIENCE_S):
            warnings += await _about_named(named, catalog)
    except (NoOwner, Overloaded, OutcomeUnknown, Problem, TimeoutError):
        warnings.append(FieldError("", "no engine answered, so the credentials and workflows it names are unchecked"))
    return warnings[:MAX_WARNINGS]


async def _about_named(named: list[Reference], catalog: Catalog) -> list[FieldError]:
    entries = {
        (kind, name): await catalog.find(GetEntry(_ENTRY_KINDS[kind], name))
        for kind, name in {(each.kind, each.name) for each in named}
    }
    found = [(each, entries[each.kind, each.name]) for each in named]
    problems = await _missing([each for each, entry in found if entry is None][:MAX_WARNINGS], catalog)
    unfit = (each.unfit(describe(entry.body)["type"]) for each, entry in found if entry and each.types)
    return problems + [FieldError(problem.path, problem.message) for problem in unfit if problem]


async def _missing(missing: list[Reference], catalog: Catalog) -> list[FieldError]:
    # Listing workflows would fetch every definition, so only credentials get a suggestion.
    others: dict[Kind, list[str]] = {"credential": [], "workflow": []}
    if any(each.kind == "credential" for each in missing):
        entries, _ = await catalog.page(EntryKind.CREDENTIAL, "", _MAX_SUGGESTED_FROM)
        others["credential"] = [entry.name for entry in entries]
    problems = await asyncio.to_thread(lambda: [each.missing(others[each.kind]) for each in missing])
    return [FieldError(problem.path, problem.message) for problem in problems]
