"""The rounds of an `llm` node: ask, ask again if the answer misses its schema, and turn to the next model."""

from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from cauce.models.attachments import checked_files
from cauce.models.config import ModelConfig
from cauce.models.messages import Message, Reply
from cauce.models.structured import missed, read_answer
from cauce.workflow.actions import Effect
from cauce.workflow.context import Context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import Result, Resumption
from cauce.workflow.usage import Usage, metered_in
from cauce.workflow.values import Json, dumps

_MOST_MISSES = 2


class Progress(Struct, omit_defaults=True):
    """The `_state`. It does not grow with the conversation."""

    turns: int = 0
    usage: Usage = Usage()
    misses: int = 0
    fallbacks: int = 0
    edition: str = ""


ConfigT = TypeVar("ConfigT", bound=ModelConfig)
ProgressT = TypeVar("ProgressT", bound=Progress)


class Dialogue(Generic[ConfigT, ProgressT]):
    """For one call of the module."""

    def __init__(self, config: ConfigT, context: Context, progress: ProgressT) -> None:
        self.config = config
        self.context = context
        self.progress = progress

    def begin(self) -> Result:
        config = self.config
        message: Message = {"role": "user", "text": config.prompt.render_text(self.context)}
        if config.files and (files := checked_files(config.files.render(self.context))):
            message["files"] = files
        elif not message["text"].strip():
            raise NodeError(ErrorType.TEMPLATE_ERROR, "prompt: there is nothing to ask")
        return self.ask([message])

    def ask(self, messages: list[Message]) -> Result:
        config, progress = self.config, self.progress
        credential, model = self._chosen()
        request: dict[str, Json] = {"credential": credential, "model": model}
        if progress.edition != config.edition:
            progress.edition = config.edition
            request |= {"system": config.system.render_text(self.context) if config.system else "", **config.settings}
        request |= self.additions() | {"messages": messages}
        if progress.misses == _MOST_MISSES:
            request["last"] = True
        result: Result = {"_action": Effect(request), "_state": progress, "_catch": self._can_fall_back}
        if self.may_ask_again:
            result["_part"], result["_keep"] = request, True
        return result

    def hear(self, resumption: Resumption) -> Result:
        progress = self.progress
        if (error := resumption.error) is not None:
            if used := metered_in(dumps(error["details"])):
                self.count(used.usage)
            return self._fall_back(NodeError(error["type"], error["message"], error["details"]), [])
        try:
            reply = msgspec.convert(resumption.output, Reply)
        except msgspec.ValidationError as misfit:
            raise NodeError(
                ErrorType.MODEL_ERROR, f"expected a model's turn, which a test writes with `says` or `calls`: {misfit}"
            ) from None
        self.count(reply.usage or Usage())
        if reply.calls and (calling := self.call_tools(reply)):
            return calling
        data, mistakes = None, ""
        if schema := self.config.output_schema:
            data, mistakes = read_answer(reply.text, schema, self.context.limits)
        if not mistakes:
            return self.finish({"text": reply.text, "data": data, "usage": progress.usage.to_json()}, resumption)
        correction: Message = {"role": "user", "text": f"That answer misses the schema: {mistakes}. Answer again."}
        if progress.misses == _MOST_MISSES:
            return self._fall_back(missed(mistakes, {"text": reply.text}), [correction])
        progress.misses += 1
        return self.ask([correction])

    @property
    def may_ask_again(self) -> bool:
        return bool(self.config.output_schema or self.config.fallback)

    def additions(self) -> dict[str, Json]:
        """To the request that is being made."""
        return {}

    def count(self, usage: Usage) -> None:
        self.progress.turns += 1
        self.progress.usage += usage

    def call_tools(self, reply: Reply) -> Result | None:
        return None

    def finish(self, output: Json, resumption: Resumption) -> Result:
        return {"data": output}

    @property
    def _can_fall_back(self) -> bool:
        return self.progress.fallbacks < len(self.config.fallback)

    def _chosen(self) -> tuple[str, str]:
        config = self.config
        if not (tried := config.fallback[: self.progress.fallbacks]):
            return config.credential, config.model.render(self.context)
        return tried[-1].credential or config.credential, tried[-1].model.render(self.context)

    def _fall_back(self, error: NodeError, messages: list[Message]) -> Result:
        if not self._can_fall_back:
            raise error
        self.progress.fallbacks += 1
        self.progress.misses = 0
        self.context.trace("WARN", f"turning to the model {self._chosen()[1]}: {error.message}")
        return self.ask(messages)
