"""`cauce status`."""

from typing import Any

from cauce.cli.connection import connect
from cauce.cli.mistakes import fail
from cauce.cli.options import DEV_URL, AsJson, Token, Url
from cauce.cli.output import Cell, Styled, counted, print_json, print_line, print_table


def status(url: Url = DEV_URL, token: Token = "", as_json: AsJson = False) -> None:
    """Show each partition's owner and lag, and the format level. Exits with 1 if one has no owner."""
    with connect(url, token) as api:
        cluster = api.get("/cluster")
    partitions, engines = cluster["partitions"], cluster["engines"]
    if as_json:
        print_json(cluster)
    else:
        print_line(f"{counted(len(engines), 'engine')}, {counted(len(partitions), 'partition')}")
        headings = ["PARTITION", "OWNER", "ADDRESS", "EPOCH", "ENTRIES", "CHECKPOINT", "HISTORY LAG"]
        print_table(headings, map(_row, partitions))
        owners = {partition["owner"] for partition in partitions}
        for engine in engines:
            if engine["owner"] not in owners:
                print_line(f"{engine['owner']} at {engine['address']} owns no partition.")
        if level := cluster.get("formatLevel"):
            print_line(_about_level(level, cluster["newestFormatLevel"]))
    if not partitions:
        fail("there are no partitions until the first engine has started")
    if unowned := [str(partition["partition"]) for partition in partitions if not partition["owner"]]:
        fail(f"no engine owns partition {', '.join(unowned)}")


def _about_level(level: int, newest: int) -> str:
    advice = f" Once every service runs this release, start an engine with CAUCE_FORMAT_LEVEL={newest}."
    return f"The format level is {level}.{advice if level < newest else ''}"


def _row(partition: Any) -> list[Cell]:
    first, last = partition["firstIndex"], partition["lastIndex"]
    return [
        partition["partition"],
        partition["owner"] or Styled("none", "red"),
        partition["address"],
        partition["epoch"],
        f"{first}-{last}" if first <= last else "none",
        partition["checkpointIndex"],
        partition["historyLag"],
    ]
