"""Finds the types of credential, and answers what depends on the type."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module

from pydantic import ValidationError

from cauce.credentials.fields import TlsFields
from cauce.credentials.type import CredentialType, Stored
from cauce.service.discovery import import_all
from cauce.workflow.definition.schema import model_schema
from cauce.workflow.levels import Since
from cauce.workflow.values import Json

_OWN_FILES = {"service_account": "jwt"}
"""Files that have a `type` of their own, with the type whose `privateKey` takes them."""


@cache
def credential_types() -> Mapping[str, CredentialType]:
    """Found by name, as the built-in modules are."""
    package = import_module("cauce.credential_types")
    return {file.CREDENTIAL.type: file.CREDENTIAL for file in import_all(package.__name__, package.__path__)}


@cache
def types_for_http() -> tuple[str, ...]:
    return tuple(name for name, type in credential_types().items() if type.authorize)


def parse_credential(fields: Json) -> Stored:
    """Check a credential and fill in its defaults. The ValueError names each bad field, and never a value."""
    if not isinstance(fields, Mapping):
        raise ValueError("a credential is an object with a `type`")
    if (kind := str(fields.get("type")).lower()) in _OWN_FILES:
        kind, fields = _OWN_FILES[kind], {"privateKey": fields}
    if kind not in credential_types():
        raise ValueError(f"type: expected one of {', '.join(credential_types())}")
    model = credential_types()[kind].fields
    try:
        return model.model_validate({**fields, "type": kind}).model_dump(by_alias=True, exclude_none=True)
    except ValidationError as error:
        known = ", ".join(name for name in schema_of(credential_types()[kind])["properties"] if name != "type")
        problems = "; ".join(
            ": ".join(filter(None, (".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, "))))
            for problem in error.errors()
        )
        raise ValueError(f"{problems} (the type {kind} has {known})") from None


def schema_of(type: CredentialType) -> dict[str, Json]:
    """Limits and certificates come last, and have `x-cauce-common`."""
    schema = model_schema(type.fields)
    own = schema["properties"]
    base = {key: own.pop(key) for key in ("baseUrl",) if key in own}
    shared = (field.alias or name for name, field in TlsFields.model_fields.items())
    common = {key: own.pop(key) | {"x-cauce-common": True} for key in shared if key in own}
    return schema | {"properties": own | base | common}


def secrets_of(fields: Stored) -> Iterator[str]:
    type = credential_types()[fields["type"]]
    yield from (fields.get(name, "") for name in type.secret_fields)
    yield from type.derived_secrets(fields)


def above(level: int, fields: Stored) -> tuple[str, int] | None:
    """Something in the credential that came after this format level, with the level that it needs."""
    type = credential_types()[fields["type"]]
    if type.format_level > level:
        return f"the type {type.type}", type.format_level
    for name, field in type.fields.model_fields.items():
        for mark in field.metadata if (key := field.alias or name) in fields else ():
            if isinstance(mark, Since) and mark.level > level and (not mark.values or fields[key] in mark.values):
                return f"a credential's {key}", mark.level
    return None
