"""What the `variable` module's operations make of a workflow's variables, or of a draft run's copy of them."""

from collections.abc import Mapping
from decimal import Decimal

from msgspec import Raw

from cauce.records.internal import ApplyToVariable
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.values import dumps, loads

Values = Mapping[str, bytes]


def value_after(change: ApplyToVariable, values: Values) -> bytes | None:
    """Raises NodeError."""
    if change.operation == "increment":
        return _sum(change.key, values.get(change.key), change.value)
    if change.operation == "get":
        return values.get(change.key)
    return change.value if change.operation == "set" else None


def output_of(key: str, value: bytes | None) -> bytes:
    return dumps({"key": key, "value": Raw(value or b"null")})


def check_room(workflow: str, values: Values, key: str, value: bytes | None, limits: Limits) -> None:
    if value is not None and len(value) > len(values.get(key, b"")):
        size_bytes = sum(len(name) + len(json) for name, json in {**values, key: value}.items())
        if size_bytes > limits.max_variables_bytes:
            limit = limits.describe("max_variables_bytes")
            raise NodeError(ErrorType.LIMIT_EXCEEDED, f"the variables of {workflow} would exceed {limit}")


def _sum(key: str, current: bytes | None, amount: bytes) -> bytes:
    terms = [0 if current in (None, b"null") else loads(current or b""), 1 if amount == b"null" else loads(amount)]
    if not all(type(term) in (int, float) for term in terms):
        raise NodeError(ErrorType.TEMPLATE_ERROR, f"cannot increment {key!r}: its value or the amount is no number")
    if all(type(term) is int for term in terms):
        return dumps(sum(terms))
    # In decimal, so that ten increments of 0.1 make 1.
    total = sum(Decimal(repr(term)) for term in terms)
    return dumps(int(total) if total == int(total) else float(total))
