"""Carries out the commands of a scenario."""

import asyncio
import re
from string import ascii_uppercase

from cauce.logstream.records import NEWEST_LEVEL, RaiseLevel
from cauce.records import alerts, commands, replies, triggers
from cauce.records.drafts import DRAFT_VERSION, Draft, StartDraft
from cauce.records.migration import LATEST, MigrateRun
from cauce.records.routing import CATALOG_PARTITION, compound_key, new_run_id_on, partition_of
from cauce.records.values import EntryKind, Failure, hold_name
from cauce.workflow.definition.load import load_document
from cauce.workflow.errors import NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.scalars import parse_duration_ms
from cauce.workflow.values import dumps
from tests.scenarios.transcript import Transcript
from tests.support.engine import START_MS, settle

_NODE = re.compile(r"(\S+) (\S+)(?: (\{.*\}))?(?: -> (.*))?")
_LEASE_MS = 10_000
_LIMITS = Limits()


def flow_yaml(text):
    return load_document(text.encode(), _LIMITS, yaml=True)


def _nodes(lines):
    for line in lines:
        id, kind, config, targets = _NODE.fullmatch(line.strip()).groups()
        yield (
            id,
            {"type": kind, "config": flow_yaml(config or "{}") | ({"nextModule": targets.split()} if targets else {})},
        )


def _definition(text):
    head, *lines = text.split("\n")
    name, _, top = head.partition(" ")
    modules = dict(_nodes(lines))
    return {"name": name, "start": next(iter(modules)), "modules": modules} | flow_yaml(top or "{}")


class Session:
    def __init__(self, rig):
        self._rig = rig
        self._cluster = rig.cluster
        self._transcript = Transcript()
        self._tokens = []
        self._draft = None
        self._checks = []

    async def obey(self, text):
        verb, _, rest = text.partition(" ")
        reply = await getattr(self, verb)(rest)
        await settle()
        lines = self._transcript.take(self._rig.events)
        if isinstance(reply, replies.Rejected):
            return [self._transcript.aliased(f"rejected, {reply.reason}: {reply.message}"), *lines]
        return [*reply, *lines] if isinstance(reply, list) else lines

    async def deploy(self, text):
        reply = await self._rig.deploy(_definition(text))
        stored = isinstance(reply, replies.EntryStored)
        return [f"version {reply.version}"] if stored and (reply.version > 1 or not reply.changed) else reply

    async def credential(self, text):
        name, _, fields = text.partition(" ")
        reply = await self._rig.credential(name, type="bearer", token="secret", **flow_yaml(fields or "{}"))
        return None if isinstance(reply, replies.EntryStored) else reply

    async def delete(self, name):
        return await self._cluster.call(CATALOG_PARTITION, commands.PutEntry(EntryKind.WORKFLOW, name, None), 1)

    async def pause(self, text, body=b"{}"):
        kind, name = text.split()
        reply = await self._cluster.call(
            CATALOG_PARTITION, commands.PutEntry(EntryKind.HOLD, hold_name(kind, name), body), 1
        )
        return None if isinstance(reply, replies.EntryStored) else reply

    async def resume(self, text):
        return await self.pause(text, None)

    async def restart(self, _):
        await self._cluster.restart()

    async def advance(self, duration):
        await asyncio.sleep(parse_duration_ms(duration) / 1000)

    async def start(self, text):
        name, _, data = text.partition(" ")
        return await self._start(self._new_id(name), name, data)

    async def draft(self, text):
        self._draft = _definition(text)

    async def try_draft(self, text):
        last, _, data = text.partition(" ")
        draft = Draft(dumps(self._draft), "" if last == "whole" else last)
        run = self._new_id(name := self._draft["name"])
        command = StartDraft(run, name, DRAFT_VERSION, dumps(flow_yaml(data or "{}")), draft=draft)
        return await self._rig.call(run, command)

    async def keyed(self, text):
        name, key, data = text.split(" ", 2)
        run = self._new_id(compound_key(name, key))
        return await self._start(run, name, data, idempotency_key=key, idempotency_ttl_ms=3_600_000)

    async def named(self, text):
        name, run, data = text.split(" ", 2)
        return await self._start(run, name, data, caller_chose_id=True)

    async def ok(self, text):
        run, node, output = text.split(" ", 2)
        self._effect(run, node).set_result(dumps(flow_yaml(output)))

    async def busy(self, text):
        run, node, *after = text.split()
        after_ms = parse_duration_ms(after[0]) if after else 0
        self._effect(run, node).set_exception(NodeError("HTTP_ERROR", "busy", retryable=True, retry_after_ms=after_ms))

    async def refuse(self, text):
        self._effect(*text.split()).set_exception(NodeError("HTTP_ERROR", "refused", {"status": 400}, refused=True))

    async def slow(self, text):
        run, node, *after = text.split()
        after_ms = parse_duration_ms(after[0]) if after else 0
        error = NodeError("HTTP_ERROR", "429", {"status": 429}, retryable=True, retry_after_ms=after_ms, refused=True)
        self._effect(run, node).set_exception(error)

    async def calls(self, _):
        return sorted(self._transcript.place(*key) for key in self._rig.effects) or ["none"]

    async def lose(self, text):
        self._effect(*text.split()).set_exception(NodeError("HTTP_ERROR", "the connection was cut"))

    async def effects(self, _):
        # Runs and branches keep no order among themselves.
        performed = sorted(self._rig.performed, key=lambda job: self._transcript.place(job.step.run, job.step.step))
        keys = list(dict.fromkeys(job.idempotency_key for job in performed))
        requests = list(dict.fromkeys(job.request for job in performed))
        return [
            f"{self._transcript.place(job.step.run, job.step.step)}"
            f" key {ascii_uppercase[keys.index(job.idempotency_key)]} request {requests.index(job.request) + 1}"
            for job in performed
        ]

    async def cancel(self, alias):
        run = self._transcript.id_of(alias)
        return await self._rig.call(run, commands.CancelRun(run))

    async def retry(self, text):
        alias, _, version = text.partition(" ")
        run = self._transcript.id_of(alias)
        if version.isdigit():
            return await self._rig.call(run, commands.ResumeRun(run, int(version)))
        return await self._rig.call(run, commands.RetryRun(run, version == "latest"))

    async def migrate(self, text):
        alias, _, version = text.partition(" ")
        run = self._transcript.id_of(alias)
        return await self._rig.call(run, MigrateRun(run, int(version or LATEST)), 1)

    async def raise_level(self, _):
        for partition in range(1, self._cluster.partitions + 1):
            await self._cluster.call(partition, RaiseLevel(NEWEST_LEVEL))

    async def publish(self, text):
        message, key, data, ttl = text.split()
        key = self._transcript.id_of(key) if re.fullmatch(r"r\d+", key) else key
        command = commands.PublishMessage(message, key, dumps(flow_yaml(data)), parse_duration_ms(ttl))
        return await self._rig.call(compound_key(message, key), command)

    async def variables(self, name):
        reply = await self._rig.call(name, commands.GetVariables(name))
        return [f"{key} = {value.decode()}" for key, value in reply.values.items()]

    async def fire(self, text):
        name, at = text.split()
        (schedule,) = (await self._cluster.call(CATALOG_PARTITION, commands.ListSchedules())).schedules or [None]
        command = commands.FireSchedule(name, schedule.version if schedule else 1, START_MS + parse_duration_ms(at))
        return await self._cluster.call(CATALOG_PARTITION, command)

    async def check(self, _):
        lines = []
        for partition in range(1, self._cluster.partitions + 1):
            for check in (await self._cluster.call(partition, alerts.ListChecks())).due:
                self._checks.append(check)
                lines.append(f"c{len(self._checks)}: {check.trigger} of {check.workflow}")
        return lines or ["none is due"]

    async def report(self, text):
        alias, *found = text.split()
        check, error = self._checks[int(alias[1:]) - 1], "history is down" * ("unsure" in found)
        findings = tuple(alerts.Finding(each, f"{each} is unwell") for each in found if each != "unsure")
        command = alerts.ReportCheck(check.workflow, check.trigger, check.revision, check.now_ms, findings, error)
        return await self._rig.call(check.workflow, command)

    async def finds(self, text):
        await self.advance("30s")
        await self.check("")
        return await self.report(f"c{len(self._checks)} {text}")

    async def incidents(self, name):
        reply = await self._rig.call(name, triggers.GetTriggers(name))
        lines = [f"{id}: {each.finding.about}" for id, all in reply.incidents.items() for each in all if each.id]
        errors = [f"{id}: {state.last_error}" for id, state in reply.states.items() if state.last_error]
        return lines + errors or ["none"]

    async def lease(self, text):
        task_type, limit = text.split()
        lines = []
        for partition in range(1, self._cluster.partitions + 1):
            reply = await self._cluster.call(partition, commands.LeaseTasks(task_type, int(limit), _LEASE_MS))
            for task in reply.tasks:
                self._tokens.append(task.token)
                lines.append(f"t{len(self._tokens)}: {task.node}, attempt {task.attempt}, {task.input.decode()}")
        return lines or ["no tasks"]

    async def extend(self, alias):
        return await self._about_task(alias, commands.ExtendLease, _LEASE_MS)

    async def complete(self, text):
        alias, output = text.split(" ", 1)
        return await self._about_task(alias, commands.CompleteTask, dumps(flow_yaml(output)))

    async def reject(self, alias):
        return await self._about_task(alias, commands.FailTask, Failure("WORKER_ERROR", "no luck"))

    def _new_id(self, home_key):
        partitions = self._cluster.partitions
        return new_run_id_on(partition_of(home_key, partitions), partitions, self._cluster.clock(), self._rig.random)

    async def _start(self, run, name, data, **options):
        command = commands.StartRun(run, name, 0, dumps(flow_yaml(data or "{}")), commands.Until.ANSWERED, **options)
        match reply := await self._rig.call(run, command):
            case replies.RunAccepted(existing=True):
                return [self._transcript.aliased(f"known as {reply.run}: {reply.status}")]
            case replies.RunAnswered():
                answer = reply.answer.error_type or reply.answer.body.decode()
                return [self._transcript.aliased(f"known as {reply.run}: answered {answer}")]
        return reply

    async def _about_task(self, alias, command_type, argument):
        command = command_type(self._tokens[int(alias[1:]) - 1], argument)
        return await self._cluster.call(command.home_among(self._cluster.partitions), command)

    def _effect(self, run, node):
        return next(
            future for key, (_, future) in self._rig.effects.items() if self._transcript.place(*key) == f"{run} {node}"
        )
