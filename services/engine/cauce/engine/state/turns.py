"""The runs that have yielded and wait to go on. From level 2 each workflow has a lane; before, each run had a timer."""

from cauce.records.internal import ContinueRun
from cauce.stream.lanes import Lanes, in_lane, item_of
from cauce.stream.processor import RecordProcessorContext


def turn_lanes(context: RecordProcessorContext) -> Lanes[bool]:
    return context.lanes("turn", bool, int, level=2)


def turn_id(workflow: str, since_ms: int, run: str) -> str:
    return in_lane(workflow, f"{since_ms:015d}/{run}")


def command_of_turn(id: str) -> ContinueRun:
    return ContinueRun(item_of(id).partition("/")[2])
