import msgspec

from cauce.effects.loading import preload
from cauce.models import spans
from cauce.models.config import MODEL_TIMEOUT_MS, ModelConfig
from cauce.models.dialogue import Dialogue, Progress
from cauce.models.messages import Request
from cauce.workflow.context import Context
from cauce.workflow.module import EffectContext, Module, Result, Resumption
from cauce.workflow.values import Json


class LlmConfig(ModelConfig):
    """Asks a [language model](agents.md), and outputs `{text, data, usage}`.

    An answer that misses `outputSchema` is asked for again, twice at most. One that still misses it, is cut off or is
    a refusal is a `MODEL_ERROR`. `timeout` is for each call, and is 5 minutes by default.
    """


def run(data: Json, config: LlmConfig, context: Context) -> Result:
    return Dialogue(config, context, Progress()).begin()


def resume(data: Json, config: LlmConfig, context: Context, resumption: Resumption) -> Result:
    return Dialogue(config, context, msgspec.convert(resumption.state, Progress)).hear(resumption)


async def perform(request: Request, context: EffectContext) -> Json:
    await preload("cauce.models.calling")
    from cauce.models.calling import call_model

    return await call_model(request, context)


MODULE = Module(
    type="llm",
    category="Models",
    config=LlmConfig,
    run=run,
    resume=resume,
    perform=perform,
    default_timeout_ms=MODEL_TIMEOUT_MS,
    metered=True,
    tracing=spans.LLM,
    format_level=2,
)
