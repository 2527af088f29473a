"""`cauce rehearse`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cauce.cli.connection import connect
from cauce.cli.connectors import connectors_at
from cauce.cli.options import DEV_URL, AsJson, Token, Url, read_limits
from cauce.cli.output import Styled, counted, print_json, print_line, usage_text
from cauce.cli.workflow_file import checked_workflow


def rehearse(
    file: Annotated[Path, typer.Argument(help="The edited workflow.")],
    last: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=10_000,
            help="How many of the latest runs to play again: 100, or 10 with --call-models.",
            show_default=False,
        ),
    ] = None,
    workflow: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose runs to play, if not those of the file's name.")
    ] = None,
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
    call_models: Annotated[
        bool, typer.Option("--call-models", help="Ask the models for real, and compare their answers and cost.")
    ] = False,
) -> None:
    """Tell what an edit would have done to recorded runs, touching nothing outside. Exits with 1 if any differs."""
    from cauce.rehearsal_client.messages import TIMEOUT_S

    with connect(url, token, timeout_s=2 * TIMEOUT_S) as api:
        draft = checked_workflow(file, read_limits(), connectors_at(api))
        body = {"definition": draft.document, "workflow": workflow}
        body |= ({"last": last} if last else {}) | ({"callModels": True} if call_models else {})
        report = api.send("POST", "/rehearse", body=body, repeatable=not call_models)
    if as_json:
        print_json(report)
    else:
        print_report(report)
    if report["different"]:
        raise typer.Exit(1)


def print_report(report: Any) -> None:
    runs, name = report["runs"], report["workflow"]
    if not runs:
        print_line(f"There are no recorded runs of {name}.")
        return
    tally = "all the same" if report["same"] == runs else f"{report['same']:,} the same, {report['different']:,} differ"
    print_line(f"{counted(runs, 'run')} of {name}: {tally}.")
    if models := report.get("models"):
        _print_models(models, report["skipped"])
    elif report["skipped"]:
        print_line(f"{report['skipped']:,} skipped, which never began or go otherwise even on their own version.")
    for old, new in report.get("renamed", {}).items():
        print_line(f"{new} is compared with the recorded {old}.")
    for group in report["groups"]:
        print_line()
        _print_group(group)


def _print_models(models: Any, skipped: int) -> None:
    print_line(f"Recorded: {usage_text(models['recorded'])}. Rehearsed: {usage_text(models['rehearsed'])}.")
    if skipped:
        print_line(f"{skipped:,} skipped, which asked no model or for which no time was left.")
    for run in (each for each in models["runs"] if not each["same"]):
        print_line()
        print_line(Styled(run["workflowId"], "yellow"))
        for side, colour in (("recorded", "red"), ("rehearsed", "green")):
            print_line(f"  {side}: {usage_text(run[side]['usage'])}")
            for line in (*(f"calls {call}" for call in run[side]["calls"]), *run[side]["answers"]):
                print_line(Styled(f"    {line}", colour))
        if run["reason"]:
            print_line(f"  Stopped at {run['stoppedAt']}: " if run["stoppedAt"] else "  Failed: ", run["reason"])


def _print_group(group: Any) -> None:
    example = group["example"]
    harmless = f" ({group['sameResult']:,} with the same requests and result)" if group["sameResult"] else ""
    what = Styled(f"{group['nodeId'] or 'The run'} {group['summary']}", "yellow")
    print_line(what, f" in {counted(group['runs'], 'run')}{harmless}")
    iteration = f", iteration {'.'.join(map(str, example['iteration']))}" if example["iteration"] else ""
    print_line(f"  For example {example['workflowId']} (version {example['version']}{iteration}):")
    for change in example["changes"]:
        print_line(f"  {change['path']}")
        print_line(Styled(f"    recorded  {change['recorded'] or 'nothing'}", "red"))
        print_line(Styled(f"    rehearsed {change['rehearsed'] or 'nothing'}", "green"))
    if example["stoppedAt"]:
        print_line(f"  Stopped at {example['stoppedAt']}, since what would come next was never recorded.")
