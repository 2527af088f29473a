"""Paging into a dataset. A page stays out of the log, so its effect does what `paging` has `resume` do.

Each page becomes a dataset of its own, which a crash cannot leave half changed. A last effect joins them.
"""

import re
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import Any

from cauce.effects.http.paging import Paginate, first_progress, turn_page
from cauce.effects.http.request import HttpRequest
from cauce.effects.stored import store_rows
from cauce.file_store.writer import TRANSFER_BYTES
from cauce.workflow.actions import Effect
from cauce.workflow.context import Context
from cauce.workflow.datasets import Dataset
from cauce.workflow.module import EffectContext, Result, Resumption
from cauce.workflow.templates import StaticContext, Template
from cauce.workflow.values import MISSING, Json, dumps, loads

_FETCHING, _JOINING = "fetching", "joining"


def first_streamed_page(request: HttpRequest, paginate: Paginate, context: Context) -> Result:
    progress = first_progress(_without_stream(request), paginate)
    return {"_action": _fetch(progress, paginate, context), "_state": _FETCHING}


def is_streamed(resumption: Resumption) -> bool:
    """As the node began, whatever a later version says."""
    return resumption.state in (_FETCHING, _JOINING)


def after_streamed_page(paginate: Paginate, context: Context, resumption: Resumption) -> Result:
    if resumption.state == _JOINING:
        return {"data": resumption.output}
    page = {"dataset": resumption.output["dataset"], "count": resumption.output["count"]}
    if progress := resumption.output.get("next"):
        return {"_action": _fetch(progress, paginate, context), "_state": _FETCHING, "_part": page}
    pages = [each for each in (*resumption.parts(), page) if each["count"]] or [page]
    return {"data": pages[0]} if len(pages) == 1 else {"_action": Effect({"join": pages}), "_state": _JOINING}


async def perform_paged(request: Any, context: EffectContext, fetch: Callable[[Any], Awaitable[Json]]) -> Json:
    """Any effect of a node that may page. `fetch` makes one call."""
    if "join" in request:
        return await _join(request["join"], context)
    if "paging" not in request:
        return await fetch(request)
    return await keep_page(request, await fetch(_call_of(request)), context)


async def keep_page(request: Json, page: Json, context: EffectContext) -> Json:
    paging = request["paging"]
    seen = StaticContext(**paging["seen"], limits=context.limits)
    progress = paging["progress"] | {"request": _call_of(request)}
    items, following = turn_page(Paginate.model_validate(paging["config"]), seen, loads(context.masked(page)), progress)
    return await store_rows(items, context) | ({"next": following} if following else {})


def _fetch(progress: Json, paginate: Paginate, context: Context) -> Effect:
    given = {field.alias or name: getattr(paginate, name) for name, field in Paginate.model_fields.items()}
    templates = [value for value in given.values() if isinstance(value, Template)]
    config = {key: value.source if isinstance(value, Template) else value for key, value in given.items() if value}
    counts = {key: value for key, value in progress.items() if key != "request"}
    call = {key: value for key, value in progress["request"].items() if key != "paged"}
    return Effect(call | {"paging": {"config": config, "seen": _seen_by(templates, context), "progress": counts}})


def _without_stream(request: Json) -> Json:
    return {key: value for key, value in request.items() if key != "stream"}


def _call_of(request: Json) -> Json:
    return {key: value for key, value in request.items() if key != "paging"} | {"paged": True}


def _seen_by(templates: list[Template], context: Context) -> dict[str, Json]:
    """What they read of the run besides the page, as arguments of a StaticContext."""
    words = set(re.findall(r"\w+", dumps([each.source for each in templates]).decode()))
    roots = {root for each in templates for root in each.references.roots}
    env = {name for each in templates for name in each.references.env}
    names = {name for each in templates for name in each.references.names}
    labels = {label: context.node_labelled(label) for each in templates for label in each.references.labels}
    nodes = {*filter(None, labels.values()), *(node for each in templates for node in each.references.nodes)}
    if any(each.references.reads_any_node for each in templates):
        nodes = set(context.finished_nodes())
    declared = sorted(names.intersection(context.declared_variables))
    fields = context.input if isinstance(context.input, dict) else {}
    seen = {
        "input": context.input if "_input" in roots else {name: fields[name] for name in sorted(names & fields.keys())},
        "outputs": {node: output for node in sorted(nodes) if (output := context.output_of(node)) is not MISSING},
        "nodeLabels": {node: label for label, node in sorted(labels.items()) if node},
        "declared_variables": declared,
        "memoryVariables": (declared or "var" in words) and dict(context.memoryVariables),
        "env": {name: value for name, value in context.env.items() if "_env" in roots or name in env},
        "request": "_request" in roots and context.request,
        "run": "_run" in roots and context.run,
        "iteration": not roots.isdisjoint(("_item", "_index")) and context.iteration,
        "now_ms": not words.isdisjoint(("now", "today", "Date")) and context.now_ms,
    }
    return {key: value for key, value in seen.items() if value or key == "input"}


async def _join(pages: list[Json], context: EffectContext) -> Json:
    await context.reserve(TRANSFER_BYTES)
    async with (files := context.files).new_dataset() as writer:
        for page in pages:
            async with aclosing(files.lines(page["dataset"], 0, page["count"])) as parts:
                async for lines in parts:
                    await writer.write(lines)
        await writer.seal()
    return Dataset(writer.id, writer.rows).to_json()
