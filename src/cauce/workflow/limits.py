"""Every limit that a user can meet, each set by the environment variable `CAUCE_<NAME>`."""

from pydantic import Field, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

MIB = 1024 * 1024
DAY_S = 24 * 60 * 60


class Limits(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CAUCE_", env_ignore_empty=True, frozen=True)

    max_payload_bytes: PositiveInt = Field(default=16 * MIB, description="Size of a request or of a node's output")
    max_file_bytes: PositiveInt = Field(default=5 * 1024 * MIB, description="Size of a stored file or a dataset")
    max_loaded_file_bytes: PositiveInt = Field(
        default=64 * MIB, description="Stored files that a node must hold whole, such as a mail's attachments"
    )
    max_definition_bytes: PositiveInt = Field(default=4 * MIB, description="Size of a definition")
    max_nodes: PositiveInt = Field(default=5_000, description="Nodes in a definition")
    max_definition_steps: PositiveInt = Field(default=4_000_000, description="Work of reading a definition")
    max_json_depth: PositiveInt = Field(default=200, description="Nesting of a JSON value")
    max_iterator_items: PositiveInt = Field(default=1_000_000, description="Items of one iterator")
    max_branches: PositiveInt = Field(default=10_000, description="Live branches of a run or of one iteration")
    max_subworkflow_depth: PositiveInt = Field(default=32, description="Nesting of sub-workflows, and of iterators")
    max_variables_bytes: PositiveInt = Field(default=MIB, description="All memory variables of one workflow")
    max_session_bytes: PositiveInt = Field(default=MIB // 4, description="What an agent's session keeps")
    max_template_steps: PositiveInt = Field(default=200_000, description="Work done by one template")
    max_check_seconds: float = Field(
        default=0.5, gt=0, description="Processor time of one `regex` condition, or one check against `inputSchema`"
    )
    max_code_seconds: float = Field(default=5, gt=0, description="Running time of a `code` node")
    max_code_memory_bytes: PositiveInt = Field(default=128 * MIB, description="Memory of a `code` node")
    max_conversion_memory_bytes: PositiveInt = Field(
        default=1024 * MIB, description="Memory of a node that reads or writes a format, such as `spreadsheet`"
    )
    history_retention_seconds: PositiveInt = Field(default=14 * DAY_S, description="Age of history, from a run's end")
    audit_retention_seconds: PositiveInt = Field(default=400 * DAY_S, description="Age of the audit trail")
    unused_file_seconds: PositiveInt = Field(default=DAY_S, description="Life of a stored file that nothing names")

    def describe(self, name: str) -> str:
        """For a refusal: "the limit of 200 (CAUCE_MAX_JSON_DEPTH)"."""
        return f"the limit of {getattr(self, name):,} (CAUCE_{name.upper()})"
