"""The one step through which every REST route, RPC and MCP tool passes: it authorizes, audits, and hides data."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing
from inspect import isasyncgen
from typing import Any, Protocol

from msgspec import UNSET, Raw, Struct

from cauce.gateway.audit import Act
from cauce.gateway.backend import Backend
from cauce.gateway.discretion import filter_without_data, refuse_questions_about_data, without_data, without_links
from cauce.gateway.policy import Rule
from cauce.gateway.problems import Problem
from cauce.gateway.roles import Caller, Role, TokenScope, Via
from cauce.records.audit import WHOLE_CLUSTER
from cauce.records.names import DEFAULT_NAMESPACE


class Guarded(Protocol):
    """An operation, as far as it matters here."""

    @property
    def scope(self) -> TokenScope | None: ...
    @property
    def rule(self) -> Rule: ...
    @property
    def downloads(self) -> bool: ...


async def admit(
    backend: Backend, operation: Guarded, caller: Caller, chosen: str, path: Mapping[str, str] | None = None
) -> tuple[Caller, str]:
    """The caller as it stands in the namespace that it chose, and that one's name. It precedes reading the request."""
    namespace, rule = chosen.strip() or DEFAULT_NAMESPACE, operation.rule
    if rule.anywhere:
        return caller.within(namespace) if caller.standing_in(namespace) else caller, DEFAULT_NAMESPACE
    caller = caller.within(namespace)
    await backend.namespaces.named(namespace)
    try:
        authorize(operation, caller)
    except Problem:
        if _is_audited(rule, caller):
            act = Act(rule.action, next(iter((path or {}).values()), ""))
            await backend.audit.denied(caller, _place(rule, namespace), act)
        raise
    return caller, namespace


def authorize(operation: Guarded, caller: Caller) -> None:
    """`Operation.invoke` asks again what `admit` has asked, so that no surface can forget to."""
    if caller.here.scopes or not operation.rule.anywhere:
        caller.require(operation.scope, operation.rule.role)


def may_call(operation: Guarded, caller: Caller) -> bool:
    try:
        authorize(operation, caller)
    except Problem:
        return False
    return True


def guarded(operation: Guarded, backend: Backend, caller: Caller, request: Struct, handle: Callable[[], Any]) -> Any:
    """What `handle` gives: a coroutine or a stream. `backend` is that of the call's namespace."""
    rule = operation.rule
    if _is_audited(rule, caller):
        return _audited(backend, rule, caller, request, handle)
    if caller.may(TokenScope.RUN) or operation.scope is not TokenScope.READ or operation.downloads:
        return handle()
    hides_data = rule.holds_data and not caller.may(TokenScope.READ)
    if hides_data:
        refuse_questions_about_data(request)

    def shown(view: object) -> object:
        return without_links(without_data(view) if hides_data else view, caller)

    answer = handle()
    return _each(answer, shown) if isasyncgen(answer) else _one(answer, shown)


def _is_audited(rule: Rule, caller: Caller) -> bool:
    return bool(rule.action) and (not rule.traffic or caller.via is Via.SIGN_IN)


def _place(rule: Rule, namespace: str) -> str:
    return WHOLE_CLUSTER if rule.role is Role.ADMIN else namespace


async def _audited(backend: Backend, rule: Rule, caller: Caller, request: Struct, handle: Callable[[], Any]) -> object:
    act = Act(rule.action, str(getattr(request, rule.target, None) or ""), _details(rule, request))
    async with backend.audit.recording(caller, _place(rule, backend.namespace), act):
        answer = await handle()
        act.target = act.target or str(getattr(answer, rule.target, None) or "")
        act.details |= _details(rule, answer)
        if isinstance(filter := getattr(answer, "filter", None), Raw):
            act.details["filter"] = filter_without_data(filter)
    return answer


def _details(rule: Rule, source: object) -> dict[str, object]:
    if not isinstance(source, Struct):
        return {}
    shown_as = dict(zip(source.__struct_fields__, source.__struct_encode_fields__, strict=True))
    found = ((name, getattr(source, name, None)) for name in rule.details)
    return {shown_as[name]: value for name, value in found if value not in (None, UNSET, (), [])}


async def _one(answer: Awaitable[object], shown: Callable[[object], object]) -> object:
    return shown(await answer)


async def _each(answers: AsyncGenerator[object, Any], shown: Callable[[object], object]) -> AsyncIterator[object]:
    async with aclosing(answers):
        async for view in answers:
            yield shown(view)
