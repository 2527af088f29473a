"""The public API. Each operation is one function, which REST, gRPC and the OpenAPI document are all derived from."""

from cauce.gateway.operations.operation import Operation
from cauce.service.discovery import import_all

OPERATIONS = tuple(
    dict.fromkeys(
        member
        for module in import_all(__name__, __path__)
        for member in vars(module).values()
        if isinstance(member, Operation)
    )
)
