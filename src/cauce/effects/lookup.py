"""Finds the credential that a node names."""

from collections.abc import Collection, Mapping

from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext
from cauce.workflow.values import Json


async def require_credential(
    context: EffectContext, name: str, types: Collection[str], error_type: ErrorType
) -> Mapping[str, Json]:
    credential = await context.credential(name)
    if credential is None:
        raise NodeError(error_type, f"there is no credential named {name!r}")
    if credential["type"] not in types:
        expected = " or ".join(types)
        raise NodeError(error_type, f"the credential {name!r} has the type {credential['type']}; expected {expected}")
    return credential
