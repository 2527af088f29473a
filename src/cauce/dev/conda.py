"""Programs from conda-forge, fetched once into a cache, with no need of root or of conda itself."""

import asyncio
import fcntl
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cauce.dev.places import cache_dir
from cauce.service.errors import StartupError


def conda_bin(package: str, version: str = "", *extensions: str) -> Path:
    """The directory of the package's programs. `version` is a prefix, such as "17"; without it, the newest."""
    prefix = cache_dir() / "programs" / "-".join((package, version or "any", *extensions))
    installed = prefix / ".installed"
    if not installed.exists():
        prefix.mkdir(parents=True, exist_ok=True)
        # On a thread of its own, since the caller's may already run an event loop.
        with (prefix.parent / ".lock").open("w") as lock, ThreadPoolExecutor(1) as thread:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not installed.exists():
                specs = [f"{package} {version}.*" if version else package, *extensions]
                thread.submit(asyncio.run, _install(specs, prefix)).result()
                installed.touch()
    return prefix / "bin"


async def _install(specs: list[str], prefix: Path) -> None:
    import rattler  # large, and needed once

    spec = " and ".join(specs)
    print(f"Fetching {spec} from conda-forge into {prefix}", file=sys.stderr)
    gateway = rattler.Gateway(cache_dir=cache_dir() / "index", show_progress=True)
    try:
        records = await rattler.solve(["conda-forge"], specs, gateway, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, cache_dir=cache_dir() / "packages", execute_link_scripts=False)
    except Exception as error:  # rattler's errors share no base class
        reason = str(error).partition("\n")[0]
        raise StartupError(f"cannot fetch {spec} from conda-forge ({reason}): install it, or try again") from None
