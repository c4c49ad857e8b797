"""Find CmdStan, or install it with its compiler from conda-forge."""

import asyncio
import os
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from breeding_sim.errors import InputError

CMDSTAN_VERSION = "2.39.0"


def cache_folder() -> Path:
    return user_cache_path("breeding-sim")


def find_cmdstan() -> Path:
    """The folder that `CMDSTAN` names, or else the one that `install_cmdstan` made."""
    if named := os.environ.get("CMDSTAN"):
        if not (Path(named) / "makefile").is_file():
            raise InputError(
                f"CMDSTAN is {named}, which holds no CmdStan. "
                "Correct it, or unset it and run: breeding-sim install-stan"
            )
        return Path(named).resolve()
    if not _completion_mark().exists():
        raise InputError(
            "The Stan engines need CmdStan, which is not installed. Run: breeding-sim install-stan"
        )
    return _prefix() / "bin" / "cmdstan"


def install_cmdstan() -> Path:
    """Install CmdStan into the user's cache, showing progress, unless `find_cmdstan` already has one."""
    if not os.environ.get("CMDSTAN"):
        with cache_lock(_prefix()):
            if not _completion_mark().exists():
                asyncio.run(_download())
                _completion_mark().touch()
    return find_cmdstan()


def cache_lock(target: Path) -> FileLock:
    """The lock that whoever creates `target` in the cache must hold."""
    lock = target.with_name(target.name + ".lock")
    try:
        lock.parent.mkdir(parents=True, exist_ok=True)
        lock.touch()
    except OSError as error:
        raise InputError(
            f"Cannot write to {cache_folder()} ({error.strerror}). Set XDG_CACHE_HOME to a writable folder."
        ) from None
    return FileLock(lock)


async def _download() -> None:
    import rattler
    from rattler.exceptions import GatewayError, InstallerError, SolverError

    try:
        packages = await rattler.solve(
            ["conda-forge"],
            [f"cmdstan =={CMDSTAN_VERSION}"],
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(packages, _prefix(), cache_dir=cache_folder() / "packages", show_progress=True)
    except (GatewayError, InstallerError, SolverError) as error:
        raise InputError(
            f"Could not install CmdStan from conda-forge: {error}\n"
            "Try again, or set CMDSTAN to a CmdStan (2.37 or later) that you have built."
        ) from None


def _prefix() -> Path:
    return cache_folder() / f"cmdstan-{CMDSTAN_VERSION}"


def _completion_mark() -> Path:
    # An interrupted installation has none, so the next one finishes it.
    return _prefix() / "complete"
