"""Links on which people answer. An `approvalUrl` link belongs to its run, if the run's own workflow waits for it."""

from cauce.engine.runs.live import LiveRun
from cauce.engine.state.tables import digest
from cauce.records.approvals import LINK_MESSAGE, RUN_LINK, LinkAnswers, LinkAnswersSet
from cauce.records.names import local_name, namespace_of, public_path, qualified
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import Json


def url(live: LiveRun, purpose: str | None, value: list[Json]) -> str:
    """`value` holds bare names. The address tells their namespace, and the token opens in no other."""
    environment = live.work.environment
    if environment.keyring is None or not environment.public_url:
        message = "approval links need CAUCE_PUBLIC_URL and CAUCE_CREDENTIAL_KEYS on the engine"
        raise NodeError(ErrorType.TEMPLATE_ERROR, message)
    namespace = environment.links_lead_to or namespace_of(live.id)
    token = environment.keyring.beneath(qualified(namespace, "")).link_token(purpose, value)
    return environment.public_url.rstrip("/") + public_path("approvals", namespace, token)


def choice_url(live: LiveRun, key: str, choice: str, about: str) -> str:
    run = live.header
    if live.tables.level < LinkAnswersSet.format_level:
        return url(live, None, [key, choice])
    own = [local_name(live.id), run.started_ms, answers_of(live, key).taken] if waits_for_links(live) else None
    return url(live, RUN_LINK, [key, choice, about, local_name(run.workflow), own])


def waits_for_links(live: LiveRun) -> bool:
    awaited = (node.module.awaits(node.config) for node in live.workflow.nodes.values() if node.module.awaits)
    return LINK_MESSAGE in awaited


def answers_of(live: LiveRun, key: str) -> LinkAnswers:
    stored = live.tables.link_answers[live.id] if live.header.has_link_answers else {}
    return stored.get(digest(key)) or LinkAnswers()


def set_answers(live: LiveRun, key: str, answers: LinkAnswers) -> None:
    live.emit(LinkAnswersSet(live.id, digest(key), answers))


def is_for_links(live: LiveRun, message: str) -> bool:
    """Of a message's name as it is stored."""
    return local_name(message) == LINK_MESSAGE and live.tables.level >= LinkAnswersSet.format_level
