"""Carries out effects: gives a module its context, bounds its time and output, and keeps secrets out of both."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar, cast

from cauce.credentials.keyring import Keyring, KeyringError
from cauce.credentials.registry import credential_types, secrets_of
from cauce.credentials.scrubber import Scrubber
from cauce.effects.capacity import Grant
from cauce.effects.issued import Revoked
from cauce.effects.network import NetworkPolicy, Proxy, network_policy
from cauce.effects.stored import as_node_error
from cauce.effects.threads import CURRENT_SHARE
from cauce.fairness.pool import Pool
from cauce.file_store.api import FileError, FileStore
from cauce.file_store.files import Files, RecentPieces
from cauce.file_store.memory import MemoryFileStore
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.module import EffectContext, Listener, Module
from cauce.workflow.values import Json, encode_payload, loads

ResourceT = TypeVar("ResourceT")
T = TypeVar("T")

LONE_OWNER = "default"
"""Of the files of an effect that is performed outside an engine."""

_MAX_MESSAGE_CHARS = 2_000


class ConsentLacking(BaseException):
    """Ends an effect that has done nothing, and that must wait until its credential is connected."""


class Secrets:
    """What an effect may ask of its engine besides its request, credentials above all. This one has nothing."""

    async def parts(self) -> Sequence[bytes]:
        return ()

    def listener(self) -> Listener | None:
        return None

    async def sealed(self, name: str) -> tuple[str, bytes] | None:
        """With the name under which it was sealed."""
        return None

    async def access_token(self, name: str, refused: str) -> str:
        raise NodeError(ErrorType.HTTP_ERROR, f"the credential {name!r} has no user's consent", refused=True)

    async def renew_consent(self, name: str) -> bool:
        return False

    def about_to_send(self) -> None:
        pass


class EffectRunner:
    """One for each engine. Leaving it closes the clients and pools that effects have opened."""

    def __init__(
        self,
        limits: Limits,
        keyring: Keyring | None,
        *,
        allowed_networks: Sequence[str] = (),
        allow_private: bool = False,
        fallback_smtp: str | None = None,
        proxy: Proxy | None = None,
        file_store: FileStore | None = None,
    ) -> None:
        """Without a `file_store`, files are stored in memory."""
        self._limits = limits
        self._keyring = keyring
        policy = NetworkPolicy(allowed_networks, allow_private=allow_private, fallback_smtp=fallback_smtp, proxy=proxy)
        self._resources = _Resources({network_policy: policy}, file_store or MemoryFileStore())
        credential_types()  # Imported now, rather than on the loop in the middle of an effect.

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._resources.close()

    async def perform(
        self,
        module: Module[Any],
        request: bytes,
        *,
        idempotency_key: str,
        timeout_ms: int,
        trace_headers: Mapping[str, str],
        secrets: Secrets,
        grant: Grant | None = None,
    ) -> bytes:
        """The node's output as JSON. Every failure is a NodeError, and neither holds a secret."""
        if (perform := module.perform) is None:
            raise NodeError(ErrorType.UNKNOWN_ERROR, f"the module {module.type!r} gave an effect but has no `perform`")

        async def effect(attempt: _Attempt) -> bytes:
            return attempt.masked(await perform(loads(request), attempt))

        return await self._attempt(effect, idempotency_key, timeout_ms, trace_headers, secrets, grant or Grant.alone())

    async def errand(self, function: Callable[[EffectContext], Awaitable[T]], timeout_ms: int) -> T:
        """For the engine's own calls. Only a failure is cleared of secrets."""
        return await self._attempt(function, "", timeout_ms, {}, Secrets(), Grant.alone())

    async def trial(
        self, function: Callable[[EffectContext], Awaitable[str]], timeout_ms: int, secrets: Secrets
    ) -> str:
        """For the test of a credential, whose verdict is cleared of secrets too."""

        async def scrubbed(attempt: _Attempt) -> str:
            return str(attempt.scrubber.scrub(await function(attempt)))

        return await self._attempt(scrubbed, "", timeout_ms, {}, secrets, Grant.alone())

    async def _attempt(
        self,
        function: Callable[["_Attempt"], Awaitable[T]],
        idempotency_key: str,
        timeout_ms: int,
        trace_headers: Mapping[str, str],
        secrets: Secrets,
        grant: Grant,
    ) -> T:
        deadline = asyncio.timeout(timeout_ms / 1000)
        attempt = _Attempt(
            idempotency_key, timeout_ms, trace_headers, self._limits, self._keyring, self._resources, secrets, grant,
            deadline,
        )  # fmt: skip
        CURRENT_SHARE.set(grant.share)
        try:
            async with deadline:
                return await function(attempt)
        except NodeError as error:
            failure = error
        except FileError as error:
            failure = as_node_error(error, self._limits)
        except Revoked:
            raise
        except Exception as error:
            if deadline.expired():
                failure = NodeError(ErrorType.TIMEOUT, f"no result within {timeout_ms / 1000:g} s", retryable=True)
            else:
                failure = NodeError(ErrorType.UNKNOWN_ERROR, f"{type(error).__name__}: {error}", retryable=True)
        # Raised out here so that it is not chained to an exception that holds a secret.
        raise self._scrubbed(failure, attempt)

    def _scrubbed(self, error: NodeError, attempt: "_Attempt") -> NodeError:
        # Cut after scrubbing, or half a secret would be left.
        message = attempt.scrubber.scrub(error.message)[:_MAX_MESSAGE_CHARS].encode(errors="replace").decode()
        try:
            details = loads(attempt.masked(error.details))
        except NodeError as unfit:
            details, message = None, f"{message} (details left out: {unfit.message})"
        return NodeError(
            error.type,
            message,
            details,
            retryable=error.retryable,
            retry_after_ms=error.retry_after_ms,
            refused=error.refused,
        )


class _Resources:
    """What effects share, by the function that opened it."""

    def __init__(self, given: dict[object, Any], file_store: FileStore) -> None:
        self.file_store = file_store
        self.recent_pieces = RecentPieces()
        self._open = given
        self._opening: dict[object, asyncio.Lock] = {}
        self._stack = AsyncExitStack()

    async def get(self, opener: Callable[[], AbstractAsyncContextManager[ResourceT]]) -> ResourceT:
        if opener not in self._open:
            async with self._opening.setdefault(opener, asyncio.Lock()):
                if opener not in self._open:
                    self._open[opener] = await self._stack.enter_async_context(opener())
        resource: ResourceT = self._open[opener]
        return resource

    async def close(self) -> None:
        await self._stack.aclose()


@dataclass(slots=True)
class _Attempt:
    """The EffectContext of one attempt at a node."""

    idempotency_key: str
    timeout_ms: int
    trace_headers: Mapping[str, str]
    limits: Limits
    _keyring: Keyring | None
    _resources: _Resources
    _secrets: Secrets
    _grant: Grant
    _deadline: asyncio.Timeout
    scrubber: Scrubber = field(default_factory=Scrubber)

    @property
    def files(self) -> Files:
        store, recent = self._resources.file_store, self._resources.recent_pieces
        return Files(store, self._grant.share[0] or LONE_OWNER, self.limits.max_file_bytes, self._extend, recent)

    def _extend(self) -> None:
        if self._deadline.when() is not None and not self._deadline.expired():
            with suppress(RuntimeError):  # A request's body may still be going out when its effect has ended.
                self._deadline.reschedule(asyncio.get_running_loop().time() + self.timeout_ms / 1000)

    @property
    def listener(self) -> Listener | None:
        listener = self._secrets.listener()
        return None if listener is None else lambda news: listener(self.scrubber.scrub(news))

    async def parts(self) -> list[Json]:
        parts = await self._secrets.parts()
        await self.reserve(sum(map(len, parts)))
        return list(map(loads, parts))

    async def credential(self, name: str) -> Mapping[str, Json] | None:
        if (sealed := await self._secrets.sealed(name)) is None:
            return None
        if self._keyring is None:
            raise NodeError(ErrorType.UNKNOWN_ERROR, f"the credential {name!r} needs CAUCE_CREDENTIAL_KEYS to be set")
        try:
            fields = self._keyring.open(*sealed)
        except KeyringError as error:
            # While keys are being replaced, the next attempt may find an engine that has the new one.
            raise NodeError(ErrorType.UNKNOWN_ERROR, str(error), retryable=True) from None
        for secret in secrets_of(fields):
            self.scrubber.add(secret)
        return fields

    async def access_token(self, name: str, refused: str = "") -> str:
        self.mask(token := await self._secrets.access_token(name, refused))
        return token

    async def renew_consent(self, name: str) -> bool:
        return await self._secrets.renew_consent(name)

    def mask(self, secret: str) -> None:
        self.scrubber.add(secret)

    def masked(self, value: Json) -> bytes:
        encoded = encode_payload(value, self.limits)
        if self.scrubber.finds_any(encoded):
            return encode_payload(self.scrubber.scrub(loads(encoded)), self.limits)
        return encoded

    def masked_stream(self, chunks: AsyncIterable[bytes]) -> AsyncIterable[bytes]:
        return self.scrubber.scrub_stream(chunks)

    async def shared(self, opener: Callable[[], AbstractAsyncContextManager[ResourceT]]) -> ResourceT:
        resource = await self._resources.get(opener)
        return cast(ResourceT, resource.current()) if isinstance(resource, NetworkPolicy) else resource

    def about_to_send(self) -> None:
        self._secrets.about_to_send()

    async def reserve(self, size_bytes: int) -> None:
        if not self._grant.try_reserve(size_bytes):
            with _paused(self._deadline):
                await self._grant.wait_to_reserve(size_bytes)

    @asynccontextmanager
    async def turn_at(self, pool: Pool) -> AsyncIterator[None]:
        if not pool.try_take(self._grant.share):
            with _paused(self._deadline):
                await self._grant.wait_for(pool)
        try:
            yield
        finally:
            pool.give_back(self._grant.share)


@contextmanager
def _paused(deadline: asyncio.Timeout) -> Iterator[None]:
    if (when := deadline.when()) is None or deadline.expired():
        yield
        return
    now = asyncio.get_running_loop().time
    left_s = when - now()
    deadline.reschedule(None)
    try:
        yield
    finally:
        deadline.reschedule(now() + left_s)
