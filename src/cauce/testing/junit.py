"""Verdicts as JUnit XML, which CI servers read."""

from collections.abc import Sequence
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from cauce.service.terminal import printable
from cauce.testing.runner import Verdict


def junit_xml(verdicts: Sequence[Verdict]) -> bytes:
    """XML cannot hold most control characters even escaped, so they are spelt out."""
    root = Element("testsuites", _totals(verdicts))
    for file, group in groupby(verdicts, lambda verdict: printable(str(verdict.file))):
        of_file = list(group)
        suite = SubElement(root, "testsuite", _totals(of_file), name=file)
        for verdict in of_file:
            name, time = printable(verdict.name), f"{verdict.seconds:.3f}"
            case = SubElement(suite, "testcase", name=name, classname=file, file=file, time=time)
            if lines := [printable(line) for problem in verdict.problems for line in problem.split("\n")]:
                SubElement(case, "error" if verdict.invalid else "failure", message=lines[0]).text = "\n".join(lines)
    indent(root)
    xml: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return xml


def _totals(verdicts: Sequence[Verdict]) -> dict[str, str]:
    statuses = [verdict.status for verdict in verdicts]
    return {
        "tests": str(len(statuses)),
        "failures": str(statuses.count("failed")),
        "errors": str(statuses.count("invalid")),
        "time": f"{sum(verdict.seconds for verdict in verdicts):.3f}",
    }
