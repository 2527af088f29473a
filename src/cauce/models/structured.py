"""Reads an answer that must meet `outputSchema`."""

import re

from cauce.models.config import Schema
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.values import Json, parse_json

_FENCE = re.compile(r"\A```(?:json)?|```\Z", re.IGNORECASE)


def read_answer(text: str, schema: Schema, limits: Limits) -> tuple[Json, str]:
    """Its value, and what is wrong with it, if anything."""
    try:
        data = parse_json(_FENCE.sub("", text.strip()), limits)
    except (ValueError, NodeError) as error:
        return None, f"it is not JSON ({error})"
    return data, schema.mistakes(data, limits)


def missed(mistakes: str, details: dict[str, Json]) -> NodeError:
    message = f"the model's answer still misses outputSchema: {mistakes}"
    return NodeError(ErrorType.MODEL_ERROR, message, {"reason": "outputSchema", **details})
