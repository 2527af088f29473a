from cauce.records.commands import RetryRun
from cauce.records.family import RejoinChild
from cauce.records.run_events import RunEnded, RunStarted
from cauce.workflow.errors import NodeError
from tests.support.definitions import definition, node
from tests.support.engine import on_virtual_time, running_engine, settle

CHILD = definition({"charge": node("http", url="https://example.com/charge", atMostOnce=True)}, name="child")
PARENT = definition(
    {
        "start": node("start", ["pay", "call"]),
        "pay": node("subworkflow", workflow="child"),
        "call": node("http", url="https://example.com/call"),
    },
    parallel=True,
)


def test_a_rejoin_that_comes_after_the_child_has_succeeded_does_not_have_it_started_again():
    async def story():
        async with running_engine() as rig:
            await rig.deploy(CHILD)
            await rig.deploy(PARENT)
            parent = await rig.start("test", {})
            await settle()
            child = [event for event in rig.events if isinstance(event, RunStarted)][-1]
            answers = {run: future for (run, _), (_, future) in rig.effects.items()}
            answers[parent].set_exception(NodeError("HTTP_ERROR", "400"))
            answers[child.run].set_result(b'"charged"')
            await settle()
            await rig.call(child.run, RejoinChild(child.run, child.origin.parent.step))
            await settle()
            await rig.call(parent, RetryRun(parent))
            await settle()
            for _, future in rig.effects.values():
                future.set_result(b"{}")
            await settle()
            return [(event.run == parent, event.status) for event in rig.events if isinstance(event, RunEnded)]

    assert on_virtual_time(story()) == [(True, "error"), (False, "success"), (True, "success")]
