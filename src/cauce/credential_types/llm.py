from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from cauce.credentials.fields import SECRET, HttpFields, Line, WebAddress
from cauce.credentials.type import CredentialType, Proof, Unsigned, Use
from cauce.effects.loading import preload

ANTHROPIC_VERSION = "2026-10-21"

_MAKERS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}


class Price(BaseModel):
    model_config = HttpFields.model_config

    input: float = Field(ge=0, le=1e9)
    output: float = Field(default=0, ge=0, le=1e9)
    cached_input: float | None = Field(default=None, ge=0, le=1e9)


class Llm(HttpFields):
    """A provider of language models."""

    type: Literal["llm"]
    api: Literal["openai", "anthropic"] = Field(
        default="openai", description="`openai` is chat completions, which most providers and local servers speak"
    )
    api_key: Line | None = Field(default=None, json_schema_extra=SECRET, description="A local server may need none")
    base_url: WebAddress | None = Field(
        default=None, description="As that maker's SDK takes it, such as http://localhost:11434/v1. By default its own"
    )
    prices: dict[str, Price] | None = Field(
        default=None, description="By model, US dollars for a million tokens of `input`, `output` and `cachedInput`"
    )

    @model_validator(mode="after")
    def _has_address(self) -> Self:
        if self.base_url is None and self.api_key is None:
            raise ValueError("give an apiKey, or the baseUrl of a server that needs none")
        self.base_url = self.base_url or _MAKERS[self.api]
        return self


async def _authorize(use: Use, request: Unsigned) -> Proof:
    key = use.fields.get("apiKey")
    if use.fields["api"] == "anthropic":
        version = request.headers.get("anthropic-version", ANTHROPIC_VERSION)
        return Proof({"anthropic-version": version} | ({"x-api-key": key} if key else {}))
    return Proof({"authorization": f"Bearer {key}"} if key else {})


async def _test(use: Use) -> str:
    await preload("cauce.models.provider")
    from cauce.models.provider import Provider

    provider = Provider(use.name, use.fields, use.context)
    answer = await provider.ask("v1/models" if use.fields["api"] == "anthropic" else "models")
    if not isinstance(answer, dict) or not isinstance(answer.get("data"), list):
        raise provider.misread(answer)
    return f"the provider listed its models: {len(answer['data']):,}"


CREDENTIAL = CredentialType(type="llm", fields=Llm, authorize=_authorize, test=_test, format_level=2)
