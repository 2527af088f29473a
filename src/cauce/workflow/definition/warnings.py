"""What deploys, but will probably not do what its author meant."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from itertools import chain, islice
from typing import Annotated, Any, NamedTuple, get_args, get_origin

from pydantic import BaseModel

from cauce.service.terminal import printable
from cauce.workflow.config import Dynamic, Location
from cauce.workflow.cron import next_instant
from cauce.workflow.definition.problems import Problem
from cauce.workflow.definition.workflow import Workflow
from cauce.workflow.errors import NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.marks import Caution, Kind, Mark, Names, Script, Takes
from cauce.workflow.trigger import Timed, Watched
from cauce.workflow.values import Json, dumps
from cauce.workflow.wording import no_such, show, suggest

MAX_WARNINGS = 100

_BUILT_IN_TRIGGERS = ("api", "webhook", "schedule", "subworkflow", "errorWorkflow")


class Reference(NamedTuple):
    kind: Kind
    name: str
    location: Location
    types: Collection[str] = ()
    """Those that a credential may have. Empty for any."""

    def missing(self, others: Collection[str]) -> Problem:
        """`others` are the names of its kind that exist."""
        return Problem.at(self.location, no_such(self.kind, self.name) + suggest(self.name, others))

    def unfit(self, type: str) -> Problem | None:
        if not self.types or type in self.types:
            return None
        message = f"the credential {show(self.name)} has the type {type}; expected {' or '.join(self.types)}"
        return Problem.at(self.location, message)


def find_warnings(workflow: Workflow, now_ms: int) -> list[Problem]:
    """Those that the definition alone gives. Whoever knows the cluster adds the `references` that are missing."""
    marked = list(_marked_in(workflow))
    doubts = (
        Problem.at((*location, *inner), message)
        for mark, value, location in marked
        if isinstance(mark, Caution)
        for inner, message in mark.check(value)
    )
    return list(
        islice(
            chain(_about_schedule(workflow, now_ms), _about_triggers(workflow, now_ms), _about_scripts(marked), doubts),
            MAX_WARNINGS,
        )
    )


def references(workflow: Workflow) -> Iterator[Reference]:
    """The credentials and other workflows that it names, unless by a template."""
    marked = list(_marked_in(workflow))
    types = {location: mark.types(model) for mark, model, location in marked if isinstance(mark, Takes)}
    for mark, value, location in marked:
        if isinstance(mark, Names) and isinstance(value, tuple):
            yield from (Reference(mark.kind, name, (*location, index)) for index, name in enumerate(value))
        elif isinstance(mark, Names):
            name = value.constant if isinstance(value, Dynamic) else value
            if isinstance(name, str) and (mark.kind, name) != ("workflow", workflow.name):
                yield Reference(mark.kind, name, location, types.get(location, ()))


def _about_schedule(workflow: Workflow, now_ms: int) -> Iterator[Problem]:
    options = workflow.options
    if options.schedule is None:
        return
    if next_instant(options.schedule, options.timezone, now_ms) is None:
        yield Problem("schedule", f"{show(options.schedule)} never fires: no date matches all of its fields")
    if mistakes := _mistakes_in({}, workflow):
        yield Problem("schedule", f"a scheduled run's input is empty, which fails inputSchema: {mistakes[0][1]}")


def _about_triggers(workflow: Workflow, now_ms: int) -> Iterator[Problem]:
    for id, (type, config, _) in workflow.triggers.items():
        if id in _BUILT_IN_TRIGGERS:
            yield Problem.at(("triggers", id), f"other runs have {show(id)} as their trigger too; choose another id")
        if isinstance(type.fires, Timed):
            if type.fires.next_ms(config, now_ms) is None:
                yield Problem.at(("triggers", id), "it never fires: no date matches all of its fields")
            if mistakes := _mistakes_in(type.fires.input(config), workflow):
                yield Problem.at(("triggers", id, "input"), f"it fails inputSchema: {mistakes[0][1]}")
        elif isinstance(type.fires, Watched) and (mistakes := _mistakes_in(type.fires.input(config), workflow)):
            yield Problem.at(("triggers", id), f"its alerts fail inputSchema: {mistakes[0][1]}")


def _mistakes_in(input: Json, workflow: Workflow) -> list[tuple[str, str]]:
    check, text = workflow.check_input, dumps(input)
    try:
        return [] if check.accepts_at_once(input, text) else check.mistakes(text, Limits.read())
    except NodeError as error:
        return [("", error.message)]


def _about_scripts(marked: list[tuple[Mark, Any, Location]]) -> Iterator[Problem]:
    scripts: dict[Script, dict[Location, str]] = defaultdict(dict)
    for mark, value, location in marked:
        if isinstance(mark, Script):
            scripts[mark][location] = value
    for mark, texts in scripts.items():
        errors = zip(texts, mark.check(list(texts.values())), strict=False)
        yield from (Problem.at(location, printable(error)) for location, error in errors if error)


def _marked_in(workflow: Workflow) -> Iterator[tuple[Mark, Any, Location]]:
    yield from _marked(workflow.options, ())
    for id, trigger in workflow.triggers.items():
        yield from _marked(trigger.config, ("triggers", id))
    for node in workflow.nodes.values():
        if not node.implied_by:
            yield from _marked(node.config, ("modules", node.id, "config"))


def _marked(value: object, location: Location) -> Iterator[tuple[Mark, Any, Location]]:
    if isinstance(value, BaseModel):
        if isinstance(caution := vars(type(value)).get("caution"), Caution):
            yield caution, value, location
        for name, (key, marks) in _marks_of(type(value)).items():
            if (given := getattr(value, name)) is not None:
                yield from ((mark, value if isinstance(mark, Takes) else given, (*location, key)) for mark in marks)
                yield from _marked(given, (*location, key))
    elif isinstance(value, Mapping | tuple | list):
        for place, child in value.items() if isinstance(value, Mapping) else enumerate(value):
            if isinstance(child, BaseModel):
                yield from _marked(child, (*location, place))


@cache
def _marks_of(model: type[BaseModel]) -> dict[str, tuple[str, list[Mark]]]:
    """The key and marks of each field. Pydantic lifts only the outermost ones, so `X | None` is looked into."""
    found = {}
    for name, field in model.model_fields.items():
        inner = (get_args(choice) for choice in get_args(field.annotation) if get_origin(choice) is Annotated)
        marks = [mark for mark in chain(field.metadata, *inner) if isinstance(mark, Mark)]
        found[name] = field.alias or name, marks
    return found
