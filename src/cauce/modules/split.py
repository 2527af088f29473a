from typing import Annotated, Self

from pydantic import Field, model_validator

from cauce.effects.files import File, is_file, is_stored
from cauce.effects.stored import Loader
from cauce.effects.threads import off_loop
from cauce.models.attachments import text_of
from cauce.models.splitting import pieces_of
from cauce.workflow.actions import Effect
from cauce.workflow.config import INPUT, Count, Mistakes, NodeConfig, PositiveCount, Templated
from cauce.workflow.context import Context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext, Module, Result
from cauce.workflow.values import Json, dumps
from cauce.workflow.wording import show

_SMALL_INPUT_BYTES = 64 * 1024


class SplitConfig(NodeConfig):
    """Cuts a text, or a text file, into a list of pieces for [`embed`](#embed).

    It cuts at a Markdown heading if one is in the latter half of a piece, else at a paragraph, a line, a sentence or a
    word. Text that is blank gives no pieces.
    """

    input: Templated = Field(default=INPUT, validate_default=True, description="A text, or a file of text.")
    size: Annotated[PositiveCount, Field(ge=50)] = Field(default=1_000, description="The most characters in a piece.")
    overlap: Count | None = Field(
        default=None, description="The most that a piece repeats of the one before: by default a tenth of `size`."
    )

    @model_validator(mode="after")
    def _gets_on(self) -> Self:
        if 2 * (self.overlap or 0) > self.size:
            raise Mistakes([(("overlap",), f"expected at most half of size, {self.size // 2:,}")])
        return self


def run(data: Json, config: SplitConfig, context: Context) -> Result:
    if not isinstance(input := config.input.render(context), str) and not is_file(input):
        raise NodeError(ErrorType.TEMPLATE_ERROR, f"input: expected text or a file, found {show(input)}")
    overlap = config.size // 10 if config.overlap is None else config.overlap
    if is_stored(input) or (context.can_offload and len(dumps(input)) > _SMALL_INPUT_BYTES):
        return {"_action": Effect({"input": input, "size": config.size, "overlap": overlap})}
    return {"data": _split(input if isinstance(input, str) else File.from_json(input, "input"), config.size, overlap)}


async def perform(request: Json, context: EffectContext) -> Json:
    given = request["input"]
    source = given if isinstance(given, str) else await Loader(context).load(given, "input")
    return await off_loop(_split, source, request["size"], request["overlap"])


def _split(source: str | File, size: int, overlap: int) -> list[str]:
    if isinstance(source, str):
        return list(pieces_of(source, size, overlap))
    if (text := text_of(source)) is None:
        raise NodeError(ErrorType.FILE_ERROR, f"input: {show(source.filename)} is not text in UTF-8 or in its charset")
    return list(pieces_of(text, size, overlap))


MODULE = Module(
    type="split", category="Models", config=SplitConfig, run=run, perform=perform, offloads=True, format_level=2
)
