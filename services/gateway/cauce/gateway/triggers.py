"""What the gateway must know of a workflow to start it, cached.

A copy may be out of date. That is safe, because a start names the versions it was checked against and the
engine refuses stale ones, and because no caller is refused until the copy has been fetched again.
"""

import asyncio
import logging
from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from typing import Self

from cauce.credentials.keyring import Keyring, KeyringError
from cauce.gateway.catalog import Catalog
from cauce.gateway.coalescer import Coalescer
from cauce.gateway.offload import Offload
from cauce.gateway.problems import Problem, all_invalid, not_found
from cauce.records.commands import GetEntry
from cauce.records.values import CatalogEntry, EntryKind
from cauce.workflow import trigger as definitions
from cauce.workflow.definition.compile import compile_deployed
from cauce.workflow.definition.input_schema import InputCheck
from cauce.workflow.definition.options import WorkflowOptions
from cauce.workflow.definition.problems import DefinitionError
from cauce.workflow.definition.workflow import Workflow
from cauce.workflow.limits import Limits
from cauce.workflow.values import Json, check_size, loads
from cauce.workflow.wording import show

log = logging.getLogger(__name__)

_MAX_CACHED = 10_000


@dataclass(frozen=True, slots=True)
class Trigger:
    workflow: str
    version: int
    options: WorkflowOptions
    input_check: InputCheck
    input_schema: Json
    triggers: Mapping[str, definitions.Trigger]
    credential: tuple[str, int] | None = None
    """The name and version of the webhook's credential."""
    secret: Mapping[str, Json] | None = None
    """Its fields, if it exists and can be opened."""

    @classmethod
    def of(cls, name: str, version: int, workflow: Workflow) -> Self:
        schema = workflow.document.get("inputSchema")
        return cls(name, version, workflow.options, workflow.check_input, schema, workflow.triggers)

    async def checked_input(self, text: bytes, text_fields: Set[str], limits: Limits, offload: Offload) -> bytes:
        """For an input that the schema does not accept at once. `text_fields` could only be sent as text."""

        def check() -> bytes:
            read = self.input_check.with_texts_read(text, text_fields, limits) if text_fields else text
            check_size(len(read), limits)
            if errors := self.input_check.mistakes(read, limits):
                raise all_invalid("the input does not fit the workflow's inputSchema", errors)
            return read

        return check() if self.input_check.is_quick(text) else await offload.run(self.workflow, check)


class Triggers:
    def __init__(self, catalog: Catalog, keyring: Keyring | None) -> None:
        self._catalog = catalog
        self._keyring = keyring
        self._cached: dict[str, Trigger] = {}
        self._fetches: Coalescer[Trigger] = Coalescer()

    def cached(self, workflow: str) -> Trigger | None:
        return self._cached.get(workflow)

    async def refresh(self, workflow: str, partition: int | None = None) -> Trigger:
        """As that partition, or any, has it now: the same object as before if nothing has changed."""
        return await self._fetches.fetch((workflow, partition), lambda: self._fetch(workflow, partition))

    async def secret(self, credential: str) -> Mapping[str, Json] | None:
        sealed = await self._catalog.find(GetEntry(EntryKind.CREDENTIAL, credential))
        return self._open(sealed) if sealed else None

    async def _fetch(self, workflow: str, partition: int | None) -> Trigger:
        entry = await self._catalog.find(GetEntry(EntryKind.WORKFLOW, workflow), partition)
        if entry is None:
            self._cached.pop(workflow, None)
            raise not_found("workflow", workflow)
        trigger = self._cached.get(workflow)
        if trigger is None or trigger.version != entry.version:
            trigger = await asyncio.to_thread(self._compile, entry)
        if (webhook := trigger.options.webhook) and (name := webhook.credential):
            sealed = await self._catalog.find(GetEntry(EntryKind.CREDENTIAL, name), partition)
            credential = (name, sealed.version) if sealed else None
            if credential != trigger.credential:
                trigger = replace(trigger, credential=credential, secret=self._open(sealed) if sealed else None)
        self._remember(trigger)
        return trigger

    def _remember(self, trigger: Trigger) -> None:
        self._cached[trigger.workflow] = trigger
        if len(self._cached) > _MAX_CACHED:
            del self._cached[next(iter(self._cached))]

    def _compile(self, entry: CatalogEntry) -> Trigger:
        try:
            workflow = compile_deployed(loads(entry.body))
        except DefinitionError as error:
            log.error("%s was deployed by a later release than this gateway's: %s", show(entry.name), error)
            raise Problem(503, "this gateway cannot read the workflow's definition; its log has the cause") from None
        return Trigger.of(entry.name, entry.version, workflow)

    def _open(self, sealed: CatalogEntry) -> Mapping[str, Json] | None:
        if self._keyring is None:
            log.error("the credential %s cannot be opened: set CAUCE_CREDENTIAL_KEYS", show(sealed.name))
            return None
        try:
            return self._keyring.open(sealed.name, sealed.body)
        except KeyringError as error:
            log.error("%s", error)
            return None
