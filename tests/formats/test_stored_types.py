"""Today's records, replies, queries and state against those of the last release's real code."""

import json
import os
import subprocess
import sys
from enum import StrEnum

import pytest
from msgspec import Struct, defstruct
from msgspec.structs import fields

from cauce.logstream.extension import Extended
from cauce.logstream.records import Event, Growable, Reply, Value
from cauce.records.replies import EntryStored
from cauce.records.routing import compound_key, partition_of
from tests.formats import shapes
from tests.formats.changes import forbidden_changes
from tests.formats.shapes import record_shape, table_shape
from tests.support.release import release_environment


@pytest.fixture(scope="module")
def released():
    command = [sys.executable, "-P", shapes.__file__]
    return json.loads(subprocess.check_output(command, env=os.environ | release_environment()))


def test_released_types_have_changed_only_as_allowed(released):
    assert {"command StartRun", "event RunStarted", "reply Done", "table run", "struct GetRun"} < released.keys()
    assert "event LevelRaised" not in released
    assert forbidden_changes(released, shapes.shapes()) == []


def test_a_change_to_a_real_type_is_caught(released):
    grown = struct(*((field.name, field.type) for field in fields(EntryStored)), LATER, of=(Reply,), name="EntryStored")
    assert forbidden_changes(released, shapes.shapes() | record_shape(grown)) == [
        "reply EntryStored.later is new, and the release would refuse it"
    ]


def struct(*members, of=(Value,), name="Thing", **attributes):
    return defstruct(name, members, bases=of, namespace=attributes, frozen=True)


def event(*members, of=(Event,), name="Happened"):
    return record_shape(struct(*members, of=of, name=name))


def table(value_type, name="things", level=1):
    return table_shape(name, value_type, level)


def loose(*members):
    return {"struct View": {"level": None, "shape": shapes.shape(struct(*members, of=(Struct,)))}}


def colours(**members):
    return event(("colour", StrEnum("Colour", members)))


def extended(*members, released_fields=2):
    return struct(A, B, *members, of=(Extended,), released_fields=released_fields)


A, B, LATER = ("a", int), ("b", int), ("later", int, 0)
THING = struct(A, B)
NEW = (Growable, Event)
EITHER = struct(of=(Event,), name="One") | struct(of=(Event,), name="Other")


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (event(A), event(A) | event(A, of=NEW, name="New"), None),
        (event(A), event(A) | event(A, name="New"), "New is new, so it must be Growable"),
        (event(A), event(A) | event(("part", THING), of=NEW, name="New"), "Thing is new, so it must be Growable"),
        (event(A), {}, "is gone"),
        (event(A), event(A, of=(Reply,)), "is gone"),
        (event(A), event(A, of=NEW), "has changed its level"),
        (event(A), event(A, LATER), "would refuse it"),
        (event(A, B), event(A), "has lost, renamed or moved a field"),
        (event(A, B), event(B, A), "has lost, renamed or moved a field"),
        (event(A), event(("a", str)), "has changed its type"),
        (event(A), event(("a", int | None)), "has changed its type"),
        (event(("a", dict[str, tuple[int, ...]])), event(("a", dict[str, tuple[str, ...]])), "has changed its type"),
        (event(("a", THING)), event(("a", extended(LATER))), "would refuse it"),
        (colours(RED="red"), colours(RED="red", BLUE="blue"), None),
        (colours(RED="red"), colours(RED="rojo"), "has lost or changed the member RED"),
        (table(THING), table(struct(A, B, name="Renamed")), None),
        (table(THING), table(extended(LATER)), None),
        (table(dict[str, THING]), table(dict[str, extended(LATER)]), None),
        (table(list[THING]), table(list[extended(LATER)]), "would refuse it"),
        (table(THING), table(struct(A, B, LATER)), "would refuse it"),
        (table(THING), table(extended(("later", int))), "needs a default"),
        (table(THING), table(extended(LATER, released_fields=3)), "must have released_fields = 2"),
        (table(THING), table(THING) | table(THING, "more", level=2), None),
        (table(THING), table(THING) | table(THING, "more"), "needs a level above 1"),
        (table(EITHER), table(EITHER | struct(of=NEW, name="New")), None),
        (table(EITHER), table(EITHER | struct(of=(Event,), name="New")), "has changed its type"),
        (table(EITHER | struct(of=(Event,), name="Third")), table(EITHER), "has changed its type"),
        (loose(A), loose(A, LATER), None),
        (loose(A), loose(A, B), "needs a default"),
    ],
)
def test_each_kind_of_change_is_judged(old, new, complaint):
    found = forbidden_changes(old, new)
    assert any(complaint in each for each in found) if complaint else not found


def test_keys_keep_their_homes():
    keys = ["order-7", "ñ", compound_key("paid", "42")]
    homes = [[partition_of(key, partitions) for key in keys] for partitions in (2, 16, 255)]
    assert homes == [[1, 2, 1], [1, 11, 3], [10, 165, 34]]
