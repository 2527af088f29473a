import asyncio
from collections import Counter

import pytest

from cauce.engine.handlers.alerts import MOST_INCIDENTS, THE_REST
from cauce.records.alerts import Finding, ListChecks, ReportCheck
from cauce.records.run_events import RunStarted
from cauce.workflow.definition.warnings import find_warnings, references
from cauce.workflow.values import loads
from tests.support.definitions import chain, compiled, problems
from tests.support.engine import on_virtual_time, running_engine, settle


def watching(top=None, **rule):
    return chain(name="pager", triggers={"bad": {"type": "alert", "when": "failures"} | rule}, **top or {})


def test_the_incidents_past_the_most_are_one():
    async def story():
        async with running_engine() as rig:

            async def told_after(numbers):
                await asyncio.sleep(30)
                (check,) = (await rig.call("pager", ListChecks())).due
                findings = tuple(Finding(str(each), "") for each in numbers)
                rig.events.clear()
                await rig.call("pager", ReportCheck("pager", "bad", check.revision, check.now_ms, findings))
                await settle()
                alerts = [loads(each.input) for each in rig.events if isinstance(each, RunStarted)]
                return Counter((each["status"], each["about"] == THE_REST) for each in alerts)

            await rig.deploy(watching(endsAfter=0))
            assert await told_after(range(1_000)) == {("open", False): MOST_INCIDENTS, ("open", True): 1}
            assert await told_after(reversed(range(2_000))) == {}
            assert await told_after(range(1, MOST_INCIDENTS + 1)) == {
                ("ended", False): 1,
                ("open", False): 1,
                ("ended", True): 1,
            }
            assert await told_after([]) == {("ended", False): MOST_INCIDENTS}
            assert not rig.stored("incidents")

    on_virtual_time(story())


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ({"when": "consent", "atLeast": 2}, 'takes no "atLeast"'),
        ({"when": "silence", "window": "1h"}, 'needs "workflows"'),
        ({"percent": 101}, "0 to 100"),
        ({"every": "10ms"}, "1s at least"),
    ],
)
def test_a_rule_that_makes_no_sense_is_refused(rule, said):
    ((_, message),) = problems(watching(**rule))
    assert said in message


def test_a_deploy_warns_of_unknown_names_and_of_a_schema_that_refuses_alerts():
    workflow = compiled(watching({"inputSchema": {"required": ["order"]}}, workflows=["ordres"]))
    assert [(each.kind, each.name) for each in references(workflow)] == [("workflow", "ordres")]
    assert [each.path for each in find_warnings(workflow, 0)] == ["triggers.bad"]
