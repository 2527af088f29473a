"""What the user asked of `cauce dev`."""

from dataclasses import dataclass
from pathlib import Path

from cauce.dev.ports import HOST


@dataclass(frozen=True)
class DevOptions:
    files: list[Path]
    data: Path
    port: int
    grpc_port: int
    partitions: int
    engines: int
    database_url: str | None
    auth: bool = False

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"
