"""What is measured: a request, the answer it must get, and the workflow that gives it."""

import hmac
from dataclasses import dataclass, field
from typing import Any

import msgspec

Node = tuple[str, dict[str, Any]]

REQUEST = {"n": 7, "name": "x"}
MOCK_ANSWER = '{"status":"ok","value":42}'
SECRET = "the benchmark's own"
ORDERS_TABLE = "create table orders (id bigserial primary key, customer text, total bigint)"


@dataclass(frozen=True)
class Workload:
    name: str
    request: Any
    answer: Any
    modules: dict[str, Any]
    options: dict[str, Any] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def definition(self) -> dict[str, Any]:
        return {"name": self.name, "start": next(iter(self.modules)), "modules": self.modules, **self.options}


def chain(length: int = 10) -> Workload:
    """Transforms that each add one."""
    add: Node = ("transform", {"output": {"n": "{{n + 1}}"}})
    return Workload(f"chain{length}", REQUEST, {"n": 7 + length}, _in_a_row(("start", {}), *[add] * length))


def http3(mock_url: str) -> Workload:
    """A GET, a decision on its answer, and a transform."""
    conditions = [{"field": "status", "operator": "equals", "value": "ok"}]
    modules = _in_a_row(("start", {}), ("http", {"url": f"{mock_url}/data"}), ("decision", {}))
    modules["n2"]["config"] = {"conditions": conditions, "truePath": "sum", "falsePath": "none"}
    modules["sum"] = {"type": "transform", "config": {"output": {"n": "{{steps.n0.n + value}}"}}}
    modules["none"] = {"type": "transform", "config": {"output": {"n": -1}}}
    return Workload("http3", REQUEST, {"n": 49}, modules)


def order() -> Workload:
    """A signed webhook of 10 KB, three calls with a credential, a loop over its ten lines, and a row in Postgres."""
    lines = [{"sku": f"sku-{n}", "quantity": n + 1, "price": 250, "description": "x" * 940} for n in range(10)]
    request = {"customer": "c-1042", "lines": lines}
    insert = "insert into orders (customer, total) values ({{steps.n0.customer}}, {{steps.n5.total}})"
    modules = _in_a_row(
        ("start", {}),
        ("http", {"credential": "api", "url": "customers/{{customer}}"}),
        ("iterator", {"items": "{{steps.n0.lines}}"}),
        ("transform", {"output": "{{_item.quantity * _item.price}}"}),
        ("merge", {}),
        ("transform", {"output": {"total": "{{mergedResult.reduce((sum, each) => sum + each, 0)}}"}}),
        ("http", {"credential": "api", "method": "POST", "url": "charges", "body": {"amount": "{{total}}"}}),
        ("sql", {"credential": "shop", "query": insert}),
        ("http", {"credential": "api", "method": "POST", "url": "receipts", "body": {"to": "{{steps.n0.customer}}"}}),
        ("transform", {"output": {"total": "{{steps.n5.total}}"}}),
    )
    signature = hmac.new(SECRET.encode(), msgspec.json.encode(request), "sha256").hexdigest()
    options = {"webhook": {"auth": "github", "credential": "hook"}}
    return Workload(
        "order", request, {"total": 13_750}, modules, options, {"X-Hub-Signature-256": f"sha256={signature}"}
    )


def passing(text: str) -> Workload:
    """A payload that ten nodes read and pass on."""
    check: Node = ("decision", {"condition": "{{n == 7}}"})
    modules = _in_a_row(*[check] * 10, ("transform", {"output": "{{text.length}}"}))
    return Workload(f"pass{len(text)}", {"n": 7, "text": text}, len(text), modules)


def looping(items: int) -> Workload:
    """One transform for each item, with every result collected."""
    double: Node = ("transform", {"output": "{{_item * 2}}"})
    last: Node = ("transform", {"output": "{{mergedResult.at(-1)}}"})
    modules = _in_a_row(("iterator", {}), double, ("merge", {}), last)
    return Workload(f"loop{items}", list(range(items)), 2 * (items - 1), modules)


def _in_a_row(*nodes: Node) -> dict[str, Any]:
    return {
        f"n{place}": {
            "type": kind,
            "config": config | {"nextModule": f"n{place + 1}" if place + 1 < len(nodes) else None},
        }
        for place, (kind, config) in enumerate(nodes)
    }
