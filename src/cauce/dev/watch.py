"""The user's workflow files, deployed whenever they have changed."""

import asyncio
import json
import logging
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from cauce.dev.data_dir import DataDir
from cauce.workflow.definition.folders import connector_named_by, documents_beside, workflow_files


class WorkflowFiles:
    def __init__(self, paths: Sequence[Path], url: str, data: DataDir) -> None:
        self._paths = paths
        self._data = data
        self._url = url
        self._seen: dict[Path, tuple[int, int]] = {}
        self._workflows: dict[Path, str] = {}
        self._one_at_a_time = asyncio.Lock()
        data.write_watched_files({})

    async def deploy_changes(self) -> list[str]:
        """Return the names of the workflows that were accepted."""
        before, self._seen = self._seen, self._stamps()
        changed = [path for path, stamp in self._seen.items() if before.get(path) != stamp]
        # A connector comes first, and then the workflows beside it take it up.
        documents = [path for path in changed if connector_named_by(path.name)]
        folders = {path.parent for path in documents}
        beside = [path for path in self._seen if path.parent in folders and not connector_named_by(path.name)]
        changed = list(dict.fromkeys(documents + changed + beside))
        accepted = await self._upload(changed) if changed else {}
        workflows = {path: name for path, name in (self._workflows | accepted).items() if path in self._seen}
        if workflows != self._workflows:
            self._workflows = workflows
            self._data.write_watched_files({name: str(path.absolute()) for path, name in workflows.items()})
        return list(accepted.values())

    async def _upload(self, files: list[Path]) -> dict[Path, str]:
        # The parsers and the HTTP client leave with this process, instead of staying in the supervisor's memory.
        command = [sys.executable, "-P", "-m", "cauce.dev.upload", self._url, str(self._data.path), *map(str, files)]
        upload = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE, process_group=0)
        try:
            lines, _ = await upload.communicate()
        finally:
            with suppress(ProcessLookupError):
                upload.kill()
            await upload.wait()
        return {Path(file): name for file, name in map(json.loads, lines.splitlines())}

    async def watch(self) -> None:
        logging.getLogger("watchfiles").setLevel(logging.WARNING)
        await asyncio.gather(*map(self._watch, self._paths))

    async def _watch(self, path: Path) -> None:
        from watchfiles import DefaultFilter, awatch

        # Editors save by renaming over a file, which only its folder sees.
        batches = awatch(
            path if path.is_dir() else path.resolve().parent,
            recursive=path.is_dir(),
            watch_filter=DefaultFilter(ignore_paths=[self._data.path]),
            ignore_permission_denied=True,
            step=100,
            rust_timeout=1000,
            yield_on_timeout=True,
        )
        # The first look needs no event: a file may have been saved before the watch began.
        looked = False
        async for changes in batches:
            if changes or not looked:
                looked = True
                async with self._one_at_a_time:
                    await self.deploy_changes()

    def _stamps(self) -> dict[Path, tuple[int, int]]:
        stamps = {}
        files = list(chain.from_iterable(map(workflow_files, self._paths)))
        for one_in_its_folder in {file.parent: file for file in files}.values():
            files += documents_beside(one_in_its_folder).values()
        for file in files:
            with suppress(OSError):
                if not file.resolve().is_relative_to(self._data.path):
                    stat = file.stat()
                    stamps[file] = stat.st_mtime_ns, stat.st_size
        return stamps
