"""The rounds of an `agent` node: join its session, list its servers' tools, then ask and call tools in turn."""

from typing import Literal

from msgspec import field

from cauce.models.agent_config import AgentConfig
from cauce.models.dialogue import Dialogue, Progress
from cauce.models.messages import Message, Offer, Reply, messages_in
from cauce.models.tools import MOST_CALLS, Served, branch_for, cut, result_text, take_tools
from cauce.workflow.actions import Effect, OpenScopes, UseSession
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import Result, Resumption
from cauce.workflow.usage import Usage
from cauce.workflow.values import Json, dumps

_MOST_BYTES_PER_CHARACTER = 6


class AgentProgress(Progress, omit_defaults=True):
    stage: Literal["joining", "listing", "asking", "calling"] = "asking"
    session: str = ""
    listed: list[str] = field(default_factory=list)
    """The servers that have been asked for their tools."""
    served: Served = field(default_factory=dict)
    unoffered: list[Offer] = field(default_factory=list)
    calls: list[tuple[str, str, bool]] = field(default_factory=list)
    """Those under way: the id, the tool, and whether it is made."""


class Agent(Dialogue[AgentConfig, AgentProgress]):
    def start(self) -> Result:
        config, progress = self.config, self.progress
        if config.session is None:
            return self._prepare()
        progress.stage, progress.session = "joining", config.session.render(self.context)
        return {"_action": self._session(), "_state": progress, "_keep": True}

    def go_on(self, resumption: Resumption) -> Result:
        progress = self.progress
        match progress.stage:
            case "joining":
                return self._prepare()
            case "listing":
                self._take_tools(resumption.output)
                return self._prepare()
            case "calling":
                calls, progress.calls = progress.calls, []
                return self.ask(
                    [self._result(*call, each) for call, each in zip(calls, resumption.output, strict=True)]
                )
        return self.hear(resumption)

    def ask(self, messages: list[Message]) -> Result:
        self._check_turns()
        self.progress.stage = "asking"
        return super().ask(messages)

    @property
    def may_ask_again(self) -> bool:
        return True

    def additions(self) -> dict[str, Json]:
        offers, self.progress.unoffered = self.progress.unoffered, []
        return {"servedTools": offers} if offers else {}

    def count(self, usage: Usage) -> None:
        super().count(usage)
        used, most = self.progress.usage, self.config.max_tokens
        if (tokens := used.input_tokens + used.output_tokens) > most:
            raise self._exceeded(f"the agent has used {tokens:,} tokens, and its limit is {most:,} (maxTokens)")

    def call_tools(self, reply: Reply) -> Result:
        # No tool is to act if the model could never hear of it.
        self._check_turns()
        progress, limits = self.progress, self.context.limits
        branches = [branch_for(call, n, self.config, progress.served, limits) for n, call in enumerate(reply.calls)]
        progress.stage = "calling"
        progress.calls = [
            (call["id"], call["name"], bool(each.starts)) for call, each in zip(reply.calls, branches, strict=True)
        ]
        inputs, starts = zip(*branches, strict=True)
        return {"_action": OpenScopes(inputs, MOST_CALLS, starts, timed=False), "_state": progress}

    def finish(self, output: Json, resumption: Resumption) -> Result:
        if not self.progress.session:
            return {"data": output}
        return {"data": output, "_action": self._session(self._exchange(messages_in(resumption.parts())))}

    def _prepare(self) -> Result:
        progress = self.progress
        if (server := next((each for each in self.config.mcp if each.credential not in progress.listed), None)) is None:
            return self.begin()
        progress.stage, progress.listed = "listing", [*progress.listed, server.credential]
        return {"_action": Effect({"credential": server.credential, "list": "tools"}), "_state": progress}

    def _take_tools(self, listing: Json) -> None:
        progress = self.progress
        if not isinstance(listing, dict) or not isinstance(listing.get("tools"), list):
            raise NodeError(ErrorType.MCP_ERROR, f"expected the tools of the server {progress.listed[-1]}, {{tools}}")
        for server in self.config.mcp:
            if server.credential == progress.listed[-1]:
                progress.unoffered += take_tools(server, listing["tools"], self.config, progress.served)

    def _result(self, id: str, name: str, made: bool, outcome: Json) -> Message:
        text = result_text(outcome, made, self.config.max_result_length)
        message: Message = {"role": "tool", "call": id, "name": name, "text": text}
        return message | {"failed": True} if "error" in outcome or not made else message

    def _session(self, entry: Json = None) -> UseSession:
        return UseSession(self.progress.session, self.config.session_ttl_ms, self.config.session_length, entry)

    def _exchange(self, messages: list[Message]) -> list[Message]:
        """As a session keeps it. One that is too large by itself loses all but its question and its answer."""
        kept, most_bytes = list(map(_for_later, messages)), self.context.limits.max_session_bytes
        if len(dumps(kept)) <= most_bytes:
            return kept
        most = most_bytes // (3 * _MOST_BYTES_PER_CHARACTER)
        return [{"role": each["role"], "text": cut(each["text"], most)} for each in (kept[0], kept[-1])]

    def _check_turns(self) -> None:
        if self.progress.turns >= (most := self.config.max_turns):
            raise self._exceeded(f"the model has no answer after turn {most:,}, which is the limit (maxTurns)")

    def _exceeded(self, message: str) -> NodeError:
        return NodeError(ErrorType.LIMIT_EXCEEDED, message, {"usage": self.progress.usage.to_json()})


def _for_later(message: Message) -> Message:
    """Without files and reasoning, which are large, and which only that exchange needed."""
    kept: Json = {key: value for key, value in message.items() if value and key not in ("files", "native")}
    notes = (f"\n[The file {file.get('filename')} came with this.]" for file in message.get("files", ()))
    later: Message = kept | {"text": message["text"] + "".join(notes)}
    return later
