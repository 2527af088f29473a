from typing import Annotated

from pydantic import Field

from cauce.effects.loading import preload
from cauce.models import spans
from cauce.workflow.actions import Effect
from cauce.workflow.config import INPUT, CredentialName, DynamicKey, NodeConfig, PositiveCount, Templated
from cauce.workflow.context import Context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.marks import Takes
from cauce.workflow.module import EffectContext, Module, Result
from cauce.workflow.values import Json
from cauce.workflow.wording import show

_MOST_TEXTS = 2_048


class EmbedConfig(NodeConfig):
    """Turns text into a vector for [retrieval](agents.md#retrieval), in one call to OpenAI's embeddings API.

    The output is `{embedding, model, usage}` for a text, and `{embeddings, model, usage}`, in order, for a list of up
    to 2,048. Providers limit a call's tokens too, so loop over a long list with `batchSize`.
    """

    credential: Annotated[CredentialName, Takes.only("llm")] = Field(
        description="A credential of the type `llm`, with the api `openai`."
    )
    model: DynamicKey = Field(description="The model's name.")
    input: Templated = Field(default=INPUT, validate_default=True, description="A text, or a list of them.")
    dimensions: PositiveCount | None = Field(default=None, description="For a model that can give shorter vectors.")


def run(data: Json, config: EmbedConfig, context: Context) -> Result:
    input = config.input.render(context)
    if input == []:
        return {"data": {"embeddings": [], "model": None, "usage": None}}
    texts = input if isinstance(input, list) else [input]
    if len(texts) > _MOST_TEXTS:
        message = f"input: {len(texts):,} texts exceed the {_MOST_TEXTS:,} of one call; loop over them with `batchSize`"
        raise NodeError(ErrorType.LIMIT_EXCEEDED, message)
    for text in texts:
        if not isinstance(text, str) or not text.strip():
            raise NodeError(ErrorType.TEMPLATE_ERROR, f"input: expected text that is not blank, found {show(text)}")
    request = {"credential": config.credential, "model": config.model.render(context), "input": input}
    return {"_action": Effect(request | ({"dimensions": config.dimensions} if config.dimensions else {}))}


async def perform(request: Json, context: EffectContext) -> Json:
    await preload("cauce.models.embedding")
    from cauce.models.embedding import embed

    return await embed(request, context)


MODULE = Module(
    type="embed",
    category="Models",
    config=EmbedConfig,
    run=run,
    perform=perform,
    default_timeout_ms=120_000,
    metered=True,
    tracing=spans.EMBED,
    format_level=2,
)
