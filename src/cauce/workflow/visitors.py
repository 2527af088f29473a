"""The keys of a trigger whose page people visit."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cauce.workflow.config import Choice, CredentialName, PositiveCount, Section, TimeoutMs
from cauce.workflow.marks import Takes
from cauce.workflow.trigger import TriggerConfig


class VisitRate(Section):
    limit: PositiveCount = Field(default=60, le=100_000, description="Runs that visitors may start.")
    per_ms: TimeoutMs = Field(default="1m", validate_default=True, alias="per", description="In any span this long.")


class VisitedTrigger(TriggerConfig):
    title: str | None = Field(default=None, description="The page's heading. By default, the workflow's name.")
    description: str | None = Field(default=None, description="Text under the heading.")
    auth: Choice[Literal["token", "none", "basic", "signin"]] = Field(
        default="token",
        description="Who may use it: "
        "those with an API token, anyone, those with a password, or [those who sign in](access.md).",
    )
    allow: tuple[str, ...] = Field(
        default=(), description="For `signin`: people, and `group:NAME`. By default, all with a role in the namespace."
    )
    credential: Annotated[CredentialName | None, Takes.only("basic")] = Field(
        default=None, description="The user name and password, for `basic`."
    )
    rate_limit: VisitRate = Field(default_factory=dict, validate_default=True, description="On each gateway.")

    @model_validator(mode="after")
    def _has_what_auth_needs(self) -> Self:
        if (self.auth == "basic") != (self.credential is not None):
            raise ValueError('auth "basic", and no other, needs a "credential"')
        if self.allow and self.auth != "signin":
            raise ValueError('"allow" needs the auth "signin"')
        return self
