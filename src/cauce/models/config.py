"""The settings that `llm` and `agent` share."""

import hashlib
from functools import cached_property
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, Field, PlainValidator

from cauce.workflow.config import (
    CredentialName,
    DynamicKey,
    NodeConfig,
    PositiveCount,
    Section,
    Templated,
    TemplatedText,
    hint,
)
from cauce.workflow.definition.input_schema import InputCheck, compile_input_schema
from cauce.workflow.effort import reading_limits
from cauce.workflow.limits import Limits
from cauce.workflow.marks import Takes
from cauce.workflow.values import Json, dumps
from cauce.workflow.wording import show

MODEL_TIMEOUT_MS = 300_000

_SHOWN_MISTAKES = 10


class Schema(NamedTuple):
    source: dict[str, Json]
    check: InputCheck

    def mistakes(self, value: Json, limits: Limits) -> str:
        """In words that a model can act on. Empty if there are none."""
        found = self.check.mistakes(dumps(value), limits)[:_SHOWN_MISTAKES]
        return "; ".join(f"{path}: {message}" if path else message for path, message in found)


def parse_schema(value: Json) -> Schema:
    if not isinstance(value, dict):
        raise ValueError(f"expected a JSON Schema, found {show(value)}")
    return Schema(value, compile_input_schema(value, reading_limits()))


JsonSchema = Annotated[Schema, PlainValidator(parse_schema), hint("json")]


def listed(key: str) -> BeforeValidator:
    """For a list of sections, each of which may be written as the value of its main key, and one of them alone."""

    def expand(value: Json) -> Json:
        items = value if isinstance(value, list | tuple) else [] if value is None else [value]
        return [{key: item} if isinstance(item, str) else item for item in items]

    return BeforeValidator(expand)


class Fallback(Section):
    model: DynamicKey = Field(description="The model's name.")
    credential: Annotated[CredentialName | None, Takes.only("llm")] = Field(
        default=None, description="Another provider than the node's."
    )


class ModelConfig(NodeConfig):
    credential: Annotated[CredentialName, Takes.only("llm")] = Field(description="A credential of the type `llm`.")
    model: DynamicKey = Field(description="The model's name, as its provider knows it.")
    system: TemplatedText | None = Field(default=None, description="Standing instructions.")
    prompt: TemplatedText = Field(description="What to ask.")
    files: Templated | None = Field(default=None, description="An image, a PDF or a text file, or a list of them.")
    output_schema: JsonSchema | None = Field(
        default=None, description="The JSON Schema that the answer must meet. It then comes as `data`."
    )
    fallback: Annotated[tuple[Fallback, ...], listed("model")] = Field(
        default=(), description="Models to turn to, in order, when the one before has failed for good."
    )
    max_output_tokens: PositiveCount | None = Field(
        default=None, description="For each answer. By default it is the provider's, or 8,192 with Anthropic's API."
    )
    temperature: float | None = Field(default=None, ge=0, le=2, description="Not every model takes one.")
    options: Annotated[dict[str, Json], hint("json")] | None = Field(
        default=None, description="Further fields of the provider's request. Null takes out one of Cauce's own."
    )

    @property
    def settings(self) -> dict[str, Json]:
        """As a request has them."""
        given = {
            "outputSchema": self.output_schema and self.output_schema.source,
            "maxOutputTokens": self.max_output_tokens,
            "temperature": self.temperature,
            "options": self.options,
        }
        return {key: value for key, value in given.items() if value is not None}

    @cached_property
    def edition(self) -> str:
        """Changes when the node is mended in a way that the model must be told of."""
        return hashlib.blake2b(dumps([self.system and self.system.source, self.settings]), digest_size=6).hexdigest()
