"""The process in which runs are played again. It reads frames from stdin, and writes its answer to stdout."""

import os
import socket
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import msgspec

from cauce.credentials.keyring import Keyring
from cauce.engine.environment import Environment, template_env
from cauce.rehearsal.export import NotReproducible, as_test
from cauce.rehearsal.recording import Recording
from cauce.rehearsal.report import rehearse
from cauce.rehearsal.retrial import Ask, retry_models
from cauce.rehearsal_client.frames import Errand, ErrandDone, Links, frame, read_frames
from cauce.rehearsal_client.messages import Answer, Part, Recorded, Rehearse, Setting, Test, TestVerdict, Version
from cauce.testing.files import check_names, parse_suite
from cauce.testing.runner import run_suite
from cauce.workflow.definition.compile import compile_workflow
from cauce.workflow.definition.problems import DefinitionError
from cauce.workflow.pins import split_pins
from cauce.workflow.values import dumps, loads

_decode_parts = msgspec.msgpack.Decoder(list[Part]).decode


def answer(environment: Environment, parts: Iterator[Part], ask: Ask | None = None) -> Answer:
    if isinstance(job := next(parts), Setting):
        return answer(replace(environment, env=job.env, links_lead_to=job.namespace), parts, ask)
    try:
        if isinstance(job, Test):
            return _test(environment, job)
        if isinstance(job, Rehearse):
            draft, operations = split_pins(loads(job.draft))
            compile_workflow(draft, environment.limits, environment.modules, operations)
            if job.calling is not None and ask is not None:
                return Answer(report=retry_models(environment, job, _recordings(environment, parts), ask))
            return Answer(report=rehearse(environment, job, _recordings(environment, parts)))
        [recording] = _recordings(environment, parts)
        return Answer(test_file=dumps(as_test(environment, recording)))
    except DefinitionError as error:
        return Answer(refusal=f"the engine cannot run the draft, or a version that a run used: {error}")
    except NotReproducible as error:
        return Answer(refusal=str(error))


def _test(environment: Environment, job: Test) -> Answer:
    workflow = environment.compiled(job.draft)
    try:
        check_names(suite := parse_suite(loads(job.suite)), workflow, [])
    except DefinitionError as error:
        return Answer(refusal=f"the tests have mistakes: {error}")
    verdicts = run_suite(Path(), suite, workflow, [], environment)
    return Answer(verdicts=[TestVerdict(each.name, not each.problems, each.problems) for each in verdicts])


def _recordings(environment: Environment, parts: Iterator[Part]) -> Iterator[Recording]:
    definitions: dict[int, bytes] = {}
    for part in parts:
        if isinstance(part, Version):
            definitions[part.number] = part.definition
        elif isinstance(part, Recorded):
            definition = definitions[part.run.version]
            workflow = environment.compiled(definition)
            if problems := workflow.lacks():
                raise DefinitionError(problems)
            yield Recording(part.run, definition, workflow)


def _ask_engine(line: socket.socket, answers: Iterator[bytes], errand: Errand) -> ErrandDone:
    line.sendall(frame(msgspec.msgpack.encode(errand)))
    return msgspec.msgpack.decode(next(answers), type=ErrandDone)


def _serve(source: BinaryIO, sink: BinaryIO, errands: socket.socket) -> None:
    frames = read_frames(source)
    links = msgspec.msgpack.decode(next(frames), type=Links)
    keyring = Keyring.parse(links.keys) if links.keys else None
    environment = Environment(env=template_env(os.environ), keyring=keyring, public_url=links.public_url)
    parts = (part for frame in frames for part in _decode_parts(frame))
    reply = answer(environment, parts, partial(_ask_engine, errands, read_frames(errands.makefile("rb"))))
    # The engine listens only once it has written everything, even if the job was refused early.
    deque(frames, maxlen=0)
    sink.write(msgspec.msgpack.encode(reply))


if __name__ == "__main__":
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as answers:
        # What a plug-in prints must not end up in the answer.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        _serve(sys.stdin.buffer, answers, socket.socket(fileno=int(sys.argv[1])))
