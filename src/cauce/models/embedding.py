"""Performs the call of an `embed` node."""

import msgspec

from cauce.models.apis.openai import tokens_in
from cauce.models.prices import usage_of
from cauce.models.provider import MISREAD, Provider
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext
from cauce.workflow.values import Json
from cauce.workflow.wording import show


async def embed(request: Json, context: EffectContext) -> Json:
    provider = await Provider.named(request["credential"], context)
    if provider.credential["api"] != "openai":
        message = f"the credential {show(request['credential'])} has the api anthropic, which gives no embeddings"
        raise NodeError(ErrorType.MODEL_ERROR, message, refused=True)
    many = isinstance(request["input"], list)
    answer = await provider.ask("embeddings", {key: value for key, value in request.items() if key != "credential"})
    try:
        # Gemini leaves out an index of 0.
        in_order = sorted(answer["data"], key=lambda each: each.get("index") or 0)
        vectors = msgspec.convert([each["embedding"] for each in in_order], list[list[float]])
        model = str(answer.get("model") or request["model"])
        usage = await usage_of(tokens_in(answer), provider.credential, model, request["model"])
    except MISREAD:
        raise provider.misread(answer) from None
    if len(vectors) != (count := len(request["input"]) if many else 1):
        raise NodeError(ErrorType.MODEL_ERROR, f"the provider gave {len(vectors):,} vectors for {count:,} texts")
    return ({"embeddings": vectors} if many else {"embedding": vectors[0]}) | {"model": model, "usage": usage.to_json()}
