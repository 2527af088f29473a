"""Renders a run's tags. A tag is for finding the run, so one that cannot be rendered never fails it."""

from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.visit import Visit
from cauce.records.run_events import Traced
from cauce.records.tags import MAX_TAG_CHARACTERS, RunTagged
from cauce.records.values import ROOT_SCOPE
from cauce.workflow.errors import NodeError
from cauce.workflow.templates.values import to_text
from cauce.workflow.values import MISSING


def tag(live: LiveRun) -> None:
    workflow = live.workflow
    visit = Visit(live, ROOT_SCOPE, live.scope(ROOT_SCOPE), workflow.nodes[workflow.start], 0, live.header.input)
    visit.load_input()
    tags = {}
    for name, template in workflow.options.tags.items():
        try:
            value = template.probe(visit)
        except NodeError as error:
            live.emit(Traced(live.id, visit.step, visit.node.id, "WARN", f"no tag {name}: {error.message}"))
        else:
            if value is not MISSING and value is not None and (text := to_text(value).strip()):
                tags[name] = text[:MAX_TAG_CHARACTERS]
    if tags:
        live.emit(RunTagged(live.id, tags))
