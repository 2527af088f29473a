import msgspec

from cauce.models import spans
from cauce.models.agent import Agent, AgentProgress
from cauce.models.agent_config import AgentConfig
from cauce.models.config import MODEL_TIMEOUT_MS
from cauce.modules import llm, mcp
from cauce.workflow.context import Context
from cauce.workflow.module import EffectContext, Module, Result, Resumption
from cauce.workflow.values import Json


def run(data: Json, config: AgentConfig, context: Context) -> Result:
    return Agent(config, context, AgentProgress()).start()


def resume(data: Json, config: AgentConfig, context: Context, resumption: Resumption) -> Result:
    return Agent(config, context, msgspec.convert(resumption.state, AgentProgress)).go_on(resumption)


async def perform(request: Json, context: EffectContext) -> Json:
    return await (llm.perform if "model" in request else mcp.perform)(request, context)


MODULE = Module(
    type="agent",
    category="Models",
    config=AgentConfig,
    run=run,
    resume=resume,
    perform=perform,
    branches=AgentConfig.branches,
    default_timeout_ms=MODEL_TIMEOUT_MS,
    metered=True,
    tracing=spans.AGENT,
    format_level=2,
)
