"""The shape of a definition, down to the nodes' configs."""

from typing import Annotated

from pydantic import Field, WithJsonSchema

from cauce.workflow.config import Key, Name, Section
from cauce.workflow.definition.options import WorkflowOptions
from cauce.workflow.levels import Since
from cauce.workflow.values import Json


class NodeOutline(Section):
    type: str = Field(description="The module that the node runs.")
    config: dict[str, Json] | None = Field(default=None, description="The module's settings.")
    position: Json = Field(default=None, description="Where the editor draws the node.")
    description: str | None = Field(default=None, description="What the node is for.")


class Outline(WorkflowOptions):
    """A Cauce workflow."""

    name: Name = Field(description="Letters of any script, digits, `_`, `-` and `.`.")
    start: Key = Field(description="The id of the first node.")
    modules: dict[Key, Json] = Field(description="The nodes, by id.")
    triggers: Annotated[dict[Name, Json], Since(2)] = Field(
        default_factory=dict, max_length=100, description="What else starts it, by id."
    )
    id: Annotated[str, WithJsonSchema({"type": ["string", "number"]})] | None = Field(
        default=None, description="Kept for your own use."
    )
    input_schema: Json = Field(default=None, description="A JSON Schema that a run's input must satisfy.")
    editor_schema: str | None = Field(default=None, alias="$schema", description="For completion in text editors.")
