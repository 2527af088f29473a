"""The public API. Each operation is one function, which REST, gRPC and the OpenAPI document are all derived from."""

from cauce.gateway.operations import (
    access,
    cluster,
    credentials,
    drafts,
    editing,
    memory,
    queries,
    rehearsal,
    retries,
    runs,
    schedules,
    tasks,
    workflows,
)
from cauce.gateway.operations.operation import Operation

_MODULES = (
    *(workflows, schedules, editing, rehearsal),
    *(runs, drafts, retries, queries, memory, tasks),
    *(credentials, access, cluster),
)

OPERATIONS = tuple(member for module in _MODULES for member in vars(module).values() if isinstance(member, Operation))
