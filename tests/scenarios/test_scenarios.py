import os
import re
from dataclasses import replace
from pathlib import Path

import pytest

from cauce.offline.cluster import ALONE
from cauce.workflow.limits import Limits
from tests.scenarios.commands import Session, flow_yaml
from tests.support.engine import CRAMPED, on_virtual_time, running_engine
from tests.support.modules import MODULES

FILES = sorted(Path(__file__).parent.glob("*.txt"))
MODES = {"plain": {"config": ALONE}, "cramped": {"config": CRAMPED, "steps_per_turn": 1}}


def cases(file):
    return [case.strip() for case in re.split(r"^(?====)", file.read_text(), flags=re.M) if case.strip()]


async def play(case, mode):
    """The case's comments and commands, each command followed by what it caused."""
    limits = re.search(r"^> limits (.*)", case, re.M)
    lines = []
    settings = MODES[mode] | {"limits": Limits(**flow_yaml(limits[1]) if limits else {}), "modules": MODULES}
    if "\n> level 1\n" in case:
        settings["config"] = replace(settings["config"], format_level=1, first_level=1)
    async with running_engine(3, **settings) as rig:
        session = Session(rig)
        for block in re.findall(r"^(?:===|#|>).*(?:\n  .*)*", case, re.M):
            lines.append(block)
            if block.startswith(">") and not block.startswith(("> limits", "> level")):
                lines += await session.obey(block.removeprefix("> "))
    return "\n".join(lines)


if os.environ.get("REWRITE_SCENARIOS"):
    for path in FILES:
        path.write_text("\n\n".join(on_virtual_time(play(case, "plain")) for case in cases(path)) + "\n")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "case",
    [pytest.param(case, id=f"{file.stem}: {case.splitlines()[0][4:]}") for file in FILES for case in cases(file)],
)
def test_scenario(case, mode):
    assert on_virtual_time(play(case, mode)) == case
