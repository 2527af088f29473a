"""Every limit that a user can meet, each set by the environment variable `CAUCE_<NAME>`."""

from typing import Annotated

from cauce.service.variables import PositiveFloat, PositiveInt, Variables

MIB = 1024 * 1024
DAY_S = 24 * 60 * 60


class Limits(Variables, frozen=True, kw_only=True):
    max_payload_bytes: Annotated[PositiveInt, "Size of a request or of a node's output"] = 16 * MIB
    max_file_bytes: Annotated[PositiveInt, "Size of a stored file or a dataset"] = 5 * 1024 * MIB
    max_loaded_file_bytes: Annotated[
        PositiveInt, "Stored files that a node must hold whole, such as a mail's attachments"
    ] = 64 * MIB
    max_definition_bytes: Annotated[PositiveInt, "Size of a definition"] = 4 * MIB
    max_nodes: Annotated[PositiveInt, "Nodes in a definition"] = 5_000
    max_definition_steps: Annotated[PositiveInt, "Work of reading a definition"] = 4_000_000
    max_json_depth: Annotated[PositiveInt, "Nesting of a JSON value"] = 200
    max_iterator_items: Annotated[PositiveInt, "Items of one iterator"] = 1_000_000
    max_branches: Annotated[PositiveInt, "Live branches of a run or of one iteration"] = 10_000
    max_subworkflow_depth: Annotated[PositiveInt, "Nesting of sub-workflows, and of iterators"] = 32
    max_variables_bytes: Annotated[PositiveInt, "All memory variables of one workflow"] = MIB
    max_session_bytes: Annotated[PositiveInt, "What an agent's session keeps"] = MIB // 4
    max_template_steps: Annotated[PositiveInt, "Work done by one template"] = 200_000
    max_check_seconds: Annotated[
        PositiveFloat, "Processor time of one `regex` condition, or one check against `inputSchema`"
    ] = 0.5
    max_code_seconds: Annotated[PositiveFloat, "Running time of a `code` node"] = 5
    max_code_memory_bytes: Annotated[PositiveInt, "Memory of a `code` node"] = 128 * MIB
    max_conversion_memory_bytes: Annotated[
        PositiveInt, "Memory of a node that reads or writes a format, such as `spreadsheet`"
    ] = 1024 * MIB
    history_retention_seconds: Annotated[PositiveInt, "Age of history, from a run's end"] = 14 * DAY_S
    audit_retention_seconds: Annotated[PositiveInt, "Age of the audit trail"] = 400 * DAY_S
    unused_file_seconds: Annotated[PositiveInt, "Life of a stored file that nothing names"] = DAY_S

    def describe(self, name: str) -> str:
        """For a refusal: "the limit of 200 (CAUCE_MAX_JSON_DEPTH)"."""
        return f"the limit of {getattr(self, name):,} (CAUCE_{name.upper()})"
