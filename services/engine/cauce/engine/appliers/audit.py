"""The audit trail, and the authors of versions."""

from cauce.engine.appliers.registry import applier
from cauce.engine.state.tables import Tables
from cauce.records.audit import AuditRecorded, VersionAuthored


@applier
def audit_recorded(tables: Tables, event: AuditRecorded) -> None:
    """History alone keeps it."""


@applier
def version_authored(tables: Tables, event: VersionAuthored) -> None:
    tables.authors.put(f"{event.workflow}/{event.version}", event.author)
