"""A merge's tokens wait in the queue until no live branch of their scope can still reach it."""

from cauce.engine.runs import attempts
from cauce.engine.runs.visit import Visit
from cauce.engine.state.census import Census
from cauce.engine.state.values import Scope, Token, TokenKind
from cauce.records.run_events import TAKEN_ALL
from cauce.workflow.definition.graph import Graph
from cauce.workflow.definition.workflow import Workflow
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import check_size, dumps, encode_payload


def next_token(graph: Graph, census: Census) -> int | None:
    """The place of the first token that can go."""
    scope = census.scope
    iterator = scope.frame.iterator if scope.frame else None
    # Tokens for the merge that closes this iteration are its results. They stay until it ends.
    closer = graph.closer.get(iterator) if iterator else None

    def can_go(node: str) -> bool:
        return node not in graph.merges or (node != closer and not _is_fed(node, graph.feeders(node, iterator), census))

    held: set[str] = set()
    for place, token in enumerate(scope.queue):
        if token.node in held:
            # Thousands may wait for one merge, and whatever can go has joined the queue behind them.
            if free := set(filter(can_go, census.queued)):
                return _first_from_the_end(free, census)
            break
        if can_go(token.node):
            return place
        held.add(token.node)
    # Merges on a cycle can each be reached from the other. Once nothing else is left, the first one goes.
    if scope.open:
        return None
    return next((place for place, token in enumerate(scope.queue) if token.node != closer), None)


def _is_fed(merge: str, feeders: frozenset[str], census: Census) -> bool:
    if not census.open.keys().isdisjoint(feeders):
        return True
    if merge not in feeders:
        return not census.queued.keys().isdisjoint(feeders)
    return any(node != merge and node in feeders for node in census.queued)


def _first_from_the_end(nodes: set[str], census: Census) -> int:
    queue = census.scope.queue
    left, place = sum(census.queued[node] for node in nodes), len(queue)
    while left:
        place -= 1
        left -= queue[place].node in nodes
    return place


def fire(visit: Visit) -> None:
    live = visit.live
    tokens = tokens_for(visit.node.id, visit.scope, live.workflow)
    visit.took = TAKEN_ALL
    try:
        if visit.node.config.collect and any(token.kind is TokenKind.LOOP_COUNT for token in tokens):
            limit = live.limits.describe("max_payload_bytes")
            raise NodeError(ErrorType.LIMIT_EXCEEDED, f'the loop\'s results exceed {limit}; set "collect" to false')
        if any(token.kind is TokenKind.PLAIN for token in tokens):
            visit.payload = live.store(_joined(visit, tokens))
        elif len(tokens) > 1:
            visit.payload = live.store(_loops_end_to_end(visit, tokens))
    except NodeError as error:
        attempts.fail(visit, error)
    else:
        attempts.attempt(visit)


def tokens_for(merge: str, scope: Scope, workflow: Workflow) -> list[Token]:
    """In the order of their sources in `modules`."""
    nodes = workflow.nodes
    tokens = [token for token in scope.queue if token.node == merge]
    return sorted(tokens, key=lambda token: nodes[token.source].order if token.source in nodes else 0)


def _joined(visit: Visit, tokens: list[Token]) -> bytes:
    if not visit.node.config.collect:
        return b'{"count":%d}' % len(tokens)
    inputs = visit.live.json_of_each([token.data for token in tokens])
    by_source = {dumps(token.source): json for token, json in zip(tokens, inputs, strict=True)}
    check_size(sum(map(len, inputs)) + sum(map(len, by_source.values())), visit.limits)
    merged = b",".join(b"%b:%b" % pair for pair in by_source.items())
    return b'{"merged":{%b},"mergedResult":[%b]}' % (merged, b",".join(inputs))


def _loops_end_to_end(visit: Visit, tokens: list[Token]) -> bytes:
    """Several branches reached the iterator, so it ran for each. The merge keeps the shape of a loop's results."""
    loops = [visit.live.value(token.data) for token in tokens]
    if not visit.node.config.collect:
        return dumps({"count": sum(loop["count"] if "count" in loop else len(loop["mergedResult"]) for loop in loops)})
    return encode_payload({key: [item for loop in loops for item in loop[key]] for key in loops[0]}, visit.limits)
