"""The `code` node."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Annotated

from pydantic import Field

from cauce.effects.code.syntax import syntax_errors
from cauce.effects.loading import preload
from cauce.workflow.actions import Effect
from cauce.workflow.config import NodeConfig, hint
from cauce.workflow.context import Context
from cauce.workflow.marks import Script
from cauce.workflow.module import EffectContext, Module, Result
from cauce.workflow.values import Json

_CONTEXT_KEYS: dict[str, Callable[[Context], Json]] = {
    "workflowId": lambda context: context.workflowId,
    "steps": lambda context: list(context.steps),
    "nodeLabels": lambda context: dict(context.nodeLabels),
    "memoryVariables": lambda context: dict(context.memoryVariables),
}
_CONTEXT_USE = re.compile(rf"\bcontext\b(?:\s*\??\.\s*({'|'.join(_CONTEXT_KEYS)})\b)?|\b(?:arguments|eval)\b")


class CodeConfig(NodeConfig):
    """Runs JavaScript in a sandbox, and outputs what it returns.

    The code has no network, files or modules, and nothing of it outlives the call. Integers past 2^53 come and go as
    BigInt. `console` does nothing. An exception is a `CODE_ERROR` that names its line, and is not retried.

    A Map is returned as an object, a Set as a list, and an Error with its `name` and `message`. A promise or an
    iterator inside the result is an error. The local time zone is UTC. `URL` and `URLSearchParams` are as in browsers.

    The `toLocale…String` methods, and `format` of `Intl.DateTimeFormat` and `Intl.NumberFormat`, take any locale.
    Dates take `timeZone`, `dateStyle`, a short or medium `timeStyle`, `hour12`, `hourCycle` and the fields from `year`
    to `second`. Numbers take `style`, `currency`, `currencyDisplay`, `useGrouping` and the counts of integer and
    fraction digits. `localeCompare` knows the order of English, Spanish, French, German, Italian, Portuguese and Dutch,
    with `numeric` and `sensitivity`. Anything else throws.
    """

    code: Annotated[str, Field(min_length=1), hint("code", "string"), Script(syntax_errors)] = Field(
        description="The body of a function of `data`, the input, and `context`, which has `workflowId`, `steps`, "
        "`nodeLabels` and `memoryVariables`. It is not a template."
    )

    @cached_property
    def context_keys(self) -> frozenset[str]:
        """What the code may read. `steps` grows with the run, so the request holds it only if it has to."""
        uses = _CONTEXT_USE.findall(self.code)
        return frozenset(uses if all(uses) else _CONTEXT_KEYS)

    def reads_context(self) -> bool:
        return not self.context_keys.isdisjoint(("steps", "memoryVariables"))


def run(data: Json, config: CodeConfig, context: Context) -> Result:
    visible = {key: read(context) for key, read in _CONTEXT_KEYS.items() if key in config.context_keys}
    return {"_action": Effect({"code": config.code, "data": data, "context": visible})}


async def perform(request: Json, context: EffectContext) -> Json:
    await preload("cauce.effects.code.pool")
    from cauce.effects.code.pool import run_script

    return await run_script(request, context)


MODULE = Module(type="code", config=CodeConfig, run=run, perform=perform, dataset_keys=(), category="Data")
