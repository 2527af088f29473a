"""Which namespaces exist."""

from cauce.gateway.catalog import Catalog
from cauce.gateway.problems import not_found
from cauce.records.commands import GetEntry
from cauce.records.names import DEFAULT_NAMESPACE
from cauce.records.values import EntryKind


class Namespaces:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    async def named(self, header: str) -> str:
        """The one that a `Cauce-Namespace` header chooses, or a 404."""
        name = header.strip() or DEFAULT_NAMESPACE
        if name != DEFAULT_NAMESPACE and await self._catalog.find(GetEntry(EntryKind.NAMESPACE, name)) is None:
            raise not_found("namespace", name)
        return name
