from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from cauce.workflow.actions import AskPerson
from cauce.workflow.config import Count, Mistakes, NodeConfig, Targets, Templated, TemplatedText, TimeoutMs
from cauce.workflow.context import Context
from cauce.workflow.definition.input_schema import compile_input_schema
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import Module, Result, Resumption
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json, dumps
from cauce.workflow.wording import show

_MOST_RECIPIENTS = 50
_TITLE_CHARACTERS = 300
_SHORTEST_REMINDER_MS = 1_000


def _form_schema(schema: Json) -> Json:
    if schema is not None:
        compile_input_schema(schema, None)
        if not isinstance(schema, dict) or not isinstance(schema.get("properties"), dict):
            raise ValueError('expected the JSON Schema of an object, with "properties"')
    return schema


class ApprovalConfig(NodeConfig):
    """Waits until a person [approves or rejects](people.md#approvals), in the console's inbox or by a link.

    The output is `{approved, by, at, fields, input}`, where `input` is the node's. After a timeout `approved` is false
    and `by` is null.
    """

    title: TemplatedText = Field(description="The question.")
    details: Templated | None = Field(default=None, description="What the person needs in order to decide, files too.")
    fields: Annotated[Json, AfterValidator(_form_schema)] = Field(
        default=None, description="A JSON Schema of what they fill in. To reject, none of it is required."
    )
    approved_path: Targets = Field(default=(), description="Where the output goes on a yes. Without it, `nextModule`.")
    rejected_path: Targets = Field(default=(), description="Where it goes on a no. Without it, the branch ends.")
    timeout_path: Targets = Field(default=(), description="Where it goes after `timeout`. Without it, the node fails.")
    notify_path: Targets = Field(
        default=(),
        description="Nodes that send the link. They get `{url, to, title, details, reminder, input}` while this waits.",
    )
    to: Templated | None = Field(
        default=None, description="One or several recipients. Each gets a link that answers in their name."
    )
    approvers: Templated | None = Field(
        default=None, description="Who alone [may answer](access.md#approvers): people, `group:NAME` or `token:NAME`."
    )
    remind_every_ms: TimeoutMs | None = Field(
        default=None, alias="remindEvery", description="Take `notifyPath` again this often."
    )
    reminders: Annotated[Count, Field(le=100)] = Field(default=3, description="How many times at most.")

    @model_validator(mode="after")
    def _has_what_its_keys_need(self) -> Self:
        needs = {
            "timeoutPath": self.timeout_path and not self.timeout_ms and 'it is never taken without a "timeout"',
            "to": self.to and not self.notify_path and 'nothing sends the links without a "notifyPath"',
            "remindEvery": self.remind_every_ms and not self.notify_path and 'reminders need a "notifyPath"',
        }
        if (self.remind_every_ms or _SHORTEST_REMINDER_MS) < _SHORTEST_REMINDER_MS:
            needs["remindEvery"] = "expected 1s at least"
        if mistakes := [((key,), str(message)) for key, message in needs.items() if message]:
            raise Mistakes([*mistakes])
        return self


def run(data: Json, config: ApprovalConfig, context: Context) -> Result:
    title = " ".join(config.title.render_text(context).split())
    if not 0 < len(title) <= _TITLE_CHARACTERS:
        message = f"title: expected 1 to {_TITLE_CHARACTERS} characters, found {len(title):,}; put the rest in details"
        raise NodeError(ErrorType.TEMPLATE_ERROR, message)
    question = AskPerson(
        title,
        config.details.render(context) if config.details else None,
        config.fields,
        _names("to", config.to.render(context)) if config.to else (),
        config.notify_path,
        config.remind_every_ms or 0,
        config.reminders,
        _names("approvers", config.approvers.render(context)) if config.approvers else (),
    )
    return {"_action": question, "_state": None}


def resume(data: Json, config: ApprovalConfig, context: Context, resumption: Resumption) -> Result:
    answer = resumption.output
    if not isinstance(answer, dict) or "approved" not in answer:
        raise NodeError(ErrorType.UNKNOWN_ERROR, f'expected an answer with "approved", found {dumps(answer).decode()}')
    approved = bool(answer["approved"])
    output: Json = {"by": None, "at": None, "fields": {}, **answer, "approved": approved, "input": data}
    if answer["approved"] is None and not config.timeout_path:
        raise NodeError(ErrorType.TIMEOUT, "nobody answered within the node's timeout")
    paths = {True: config.approved_path or config.next_module, False: config.rejected_path, None: config.timeout_path}
    return {"data": output, "nextModule": paths[None if answer["approved"] is None else approved]}


def _names(key: str, value: Json) -> list[str]:
    names = list(dict.fromkeys(to_text(each).strip() for each in (value if isinstance(value, list) else [value])))
    if not 0 < len(names) <= _MOST_RECIPIENTS or not all(0 < len(name) <= _TITLE_CHARACTERS for name in names):
        raise NodeError(ErrorType.TEMPLATE_ERROR, f"{key}: expected 1 to {_MOST_RECIPIENTS} names, found {show(value)}")
    return names


MODULE = Module(
    type="approval",
    category="Waiting",
    config=ApprovalConfig,
    run=run,
    resume=resume,
    default_retries=0,
    offers_next=False,
    format_level=2,
)
