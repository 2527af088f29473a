"""Whatever the gateway can ask is confined to a namespace, or is listed here with the reason why it need not be."""

import re
import sys
from pathlib import Path

import msgspec
import pytest

import cauce.engine.work
import cauce.gateway.main
from cauce.gateway.allowance import Allowance
from cauce.gateway.backend import Backend
from cauce.gateway.boundary import Boundary, name_fields
from cauce.gateway.problems import Problem
from cauce.history_client import queries
from cauce.history_client.views import RunFilter
from cauce.logstream.records import Command
from cauce.records.commands import GetEntry, ListEntries
from cauce.records.namespaces import NamespaceSettings
from cauce.records.replies import Reason, Rejected
from cauce.records.values import EntryKind

UNCONFINED = {
    "Command": "a base",
    "RecordAudit": "the guard says whose record it is",
    "ListSchedules": "its reply is sifted",
    "ListConnectors": "its reply is sifted",
    "ListChecks": "no request sends it, and each check is carried out in its rule's namespace",
    "AwaitOperations": "no request sends it, and each operation's filter is confined to its namespace",
}
SHARED_BY_NAMESPACES = {
    "settings", "limits", "journal", "waits", "namespaces", "tokens", "health", "admission", "file_store", "_level",
    "_importer", "people", "audit", "_all_engines", "_all_history", "_all_keys", "_all_offload",
}  # fmt: skip


def is_confined(kind):
    inner = (each.type for each in msgspec.structs.fields(kind))
    nested = (each for each in inner if isinstance(each, type) and issubclass(each, msgspec.Struct))
    return bool(name_fields(kind)) or "namespace" in kind.__struct_fields__ or any(map(is_confined, nested))


def test_every_command_of_the_gateway_names_something():
    modules = [module for name, module in sys.modules.items() if name.startswith("cauce.gateway")]
    members = [member for module in modules for member in vars(module).values() if isinstance(member, type)]
    commands = {member for member in members if issubclass(member, Command)}
    assert len(commands) > 20
    assert {kind.__name__ for kind in commands if not is_confined(kind)} == UNCONFINED.keys()


def test_every_query_of_history_has_a_run_or_a_namespace():
    for kind in queries.AnyQuery.__args__:
        fields = {each.name: each.type for each in msgspec.structs.fields(kind)}
        names_one = str in (fields.get("run"), fields.get("workflow"))
        assert fields.keys() & {"namespace", "namespaces"} or names_one or RunFilter in fields.values(), kind


def test_each_part_of_a_backend_is_made_for_its_namespace_or_is_known_to_be_shared():
    source = Path(sys.modules[Backend.__module__].__file__).read_text()
    constructor = source[source.index("def __init__") : source.index("def for_namespace")]
    assert set(re.findall(r"self\.(\w+)(?:: \w+)? = ", constructor)) == SHARED_BY_NAMESPACES


def test_the_engine_draws_run_ids_only_beside_a_workflow():
    files = Path(cauce.engine.work.__file__).parent.rglob("*.py")
    assert [file.name for file in files if re.search(r"(?<![.\w])new_run_id(_on)?\(", file.read_text())] == ["work.py"]


def test_names_cross_at_any_depth_and_the_clusters_own_entries_do_not():
    billing = Boundary("billing")
    wanted = queries.ListRuns(RunFilter(workflow="w", runs=("a",)), 1, "")
    stored = RunFilter(namespace="billing", workflow="billing\x1fw", runs=("billing\x1fa",))
    assert billing.inward(wanted).filter == stored
    assert billing.inward(ListEntries(EntryKind.WORKFLOW)).after == "billing\x1f"
    assert billing.inward(GetEntry(EntryKind.TOKEN, "t")).name == "t"
    assert billing.outward(Rejected(Reason.CONFLICT, "no " + repr("billing\x1fw"))).message == "no 'w'"


def test_a_rate_allows_a_seconds_worth_at_once_and_then_refills():
    now_s = [100.0]
    allowance = Allowance(lambda: now_s[0])
    allowance.settings = NamespaceSettings(runs_per_second=4)
    for pause_s, admitted in ((0, 4), (0.5, 2), (60, 4)):
        now_s[0] += pause_s
        for _ in range(admitted):
            allowance.admit_start()
        with pytest.raises(Problem, match="4 runs a second"):
            allowance.admit_start()
