"""A failure: from a node's error, and as workflows see it."""

import msgspec

from cauce.records.values import Failure
from cauce.workflow.errors import NodeError
from cauce.workflow.values import dumps


def failure_of(error: NodeError) -> Failure:
    return Failure(str(error.type), error.message, details=dumps(error.details))


def error_json(failure: Failure) -> bytes:
    details = msgspec.Raw(failure.details)
    return msgspec.json.encode(
        {"type": failure.type, "message": failure.message, "nodeId": failure.node or None, "details": details}
    )
