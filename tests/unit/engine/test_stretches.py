"""Pure nodes in a row are one event, and mean what an event for each does."""

from dataclasses import replace

import pytest

from cauce.logstream.records import unfolded
from cauce.offline.cluster import ALONE
from cauce.records.codec import CODEC
from cauce.records.run_events import StepCompleted
from cauce.records.stretches import StretchCompleted
from tests.support.definitions import chain, node
from tests.support.engine import on_virtual_time, running_engine, settle

ADD = node("transform", output={"n": "{{n + 1}}"})


async def logged(workflow, level):
    """The events of two runs, with a crash between them."""
    async with running_engine(config=replace(ALONE, format_level=level)) as rig:
        await rig.deploy(workflow)
        for _ in range(2):
            await rig.start(workflow["name"], {"n": 0})
            await settle()
            await rig.cluster.restart()
        entries = [entry async for page in rig.cluster.journal.read(1) for entry in page.entries]
    return [event for entry in entries for _, _, events in CODEC.transactions(entry) for event in events]


def story(events):
    steps = [event for event in unfolded(events) if isinstance(event, StepCompleted)]
    numbers = [step.step for step in steps]
    assert numbers == sorted(set(numbers))
    return [(step.node, step.input, step.output, step.next, bool(step.seed)) for step in steps]


@pytest.mark.parametrize(
    ("middle", "lengths"),
    [
        (ADD, [5]),
        (node("transform", output={"n": "{{n}}", "large": "x" * 600}), [2, 2]),
        (node("transform", output={"n": "{{n + uuid().length}}"}), [2, 2]),
        (node("logger", message="{{n}}"), [2, 2]),
    ],
    ids=["plain", "large", "random", "logging"],
)
def test_only_what_is_out_of_the_ordinary_ends_a_stretch(middle, lengths):
    workflow = chain(ADD, middle, ADD, ADD)
    short, long = (on_virtual_time(logged(workflow, level)) for level in (2, 1))
    assert [event.positions for event in short if isinstance(event, StretchCompleted)] == 2 * lengths
    assert not any(isinstance(event, StretchCompleted) for event in long)
    assert story(short) == story(long)
