"""An approval as its page draws and reads it, for a program that draws its own."""

from msgspec import Raw, field

from cauce.gateway.approvals import answer_approval, fields_schema, find_open_approval, read_answer
from cauce.gateway.backend import Backend
from cauce.gateway.operations.approvals import Approval, ApprovalId, show_approval
from cauce.gateway.operations.operation import Call, View, operation
from cauce.gateway.pages import controls
from cauce.gateway.pages.fields import Fields
from cauce.gateway.pages.shown import Display, Shown
from cauce.gateway.problems import all_invalid
from cauce.gateway.roles import TokenScope
from cauce.workflow.values import Json, dumps, loads


class Control(View, frozen=True):
    name: str
    label: str
    help: str
    required: bool
    widget: str
    attributes: dict[str, str]
    """Of its HTML element."""
    options: list[tuple[str, str]]
    """Each one's value and label."""
    initial: list[str]
    children: list["Control"]


class ApprovalForm(View, frozen=True):
    shown: Shown | None
    files: list[Raw]
    """The `link` of a file in `shown` is `#` and its place here."""
    controls: list[Control]


class FilledForm(ApprovalId, frozen=True, kw_only=True):
    approved: bool
    values: dict[str, list[Json]] = field(default_factory=dict)
    """The texts or the files in each control, by its name."""


@operation(TokenScope.READ, "GET /approvals/{id}/form")
async def get_approval_form(backend: Backend, request: ApprovalId) -> ApprovalForm:
    """Get an open approval's details and fields, laid out for a person."""
    approval = await find_open_approval(backend, request.id)
    return await backend.offload.run(approval.workflow, lambda: _laid_out(approval.question, fields_schema(approval)))


@operation(TokenScope.RUN, "POST /approvals/{id}/form")
async def fill_approval_form(backend: Backend, request: FilledForm, call: Call) -> Approval:
    """Approve or reject with what a person has typed. An error's path is the name of its control."""
    approval = await find_open_approval(backend, request.id)
    fields = Fields(fields_schema(approval))
    data = await read_answer(backend, approval, fields, request.values, request.approved)
    if fields.errors:
        raise all_invalid("some fields are wrong", fields.errors)
    answered = await answer_approval(backend, request.id, approval, request.approved, data, call.caller)
    return show_approval(request.id, answered)


def _laid_out(question: bytes, schema: Json) -> ApprovalForm:
    display = Display(loads(question)["details"], "#")
    return ApprovalForm(
        display.shown, [Raw(dumps(each)) for each in display.files], _show(controls.controls_of(schema))
    )


def _show(built: list[controls.Control]) -> list[Control]:
    return [
        Control(
            name=each.name,
            label=each.label,
            help=each.help,
            required=each.required,
            widget=each.widget,
            attributes={name: str(value) for name, value in each.attributes.items() if value is not None},
            options=[(text, option.label) for text, option in each.options.items()],
            initial=each.initial,
            children=_show(each.children),
        )
        for each in built
        if each.widget != "fixed"
    ]
