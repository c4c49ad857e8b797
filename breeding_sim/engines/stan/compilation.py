"""Compile each Stan program once, into the user's cache."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from breeding_sim.bundle import BUNDLE
from breeding_sim.engines.stan.installation import cache_folder, cache_lock, find_cmdstan
from breeding_sim.errors import InputError
from breeding_sim.files import atomic_path

Program = Literal["latent", "marginal"]
PROGRAMS: tuple[Program, ...] = ("latent", "marginal")

# No flag here may change Eigen's alignment, as -march would: CmdStan's own object file is already built.
# A precompiled header would be written into CmdStan's folder, which may be read-only.
_MAKE_OPTIONS = ("PRECOMPILED_HEADERS=false", "CXXFLAGS_OPTIM=-DSTAN_NO_RANGE_CHECKS")
_PREBUILT = (
    "bin/stanc",
    "src/cmdstan/main.[od]",
    "stan/lib/stan_math/lib/sundials*/lib/*.a",
    "stan/lib/stan_math/lib/tbb/libtbb*",
)


def compiled(program: Program) -> Path:
    """The program's executable. The first caller builds it, while any others wait."""
    cmdstan = find_cmdstan()
    models = BUNDLE / "models"
    sources = sorted([*models.glob(f"{program}.*"), *models.glob("prior_*.stan")])
    key = hashlib.sha256(repr((str(cmdstan), _MAKE_OPTIONS)).encode())
    for file in [cmdstan / "makefile", *sources]:
        key.update(file.read_bytes())
    executable = cache_folder() / "programs" / f"{program}-{key.hexdigest()[:16]}"
    if not executable.exists():
        with cache_lock(executable):
            if not executable.exists():
                build(program, sources, cmdstan, executable)
    return executable


def build(program: str, sources: list[Path], cmdstan: Path, executable: Path) -> None:
    with TemporaryDirectory(prefix="breeding-sim-build-") as folder:
        for source in sources:
            shutil.copyfile(source, Path(folder, source.name))
        target = Path(folder, program)
        command = ["make", *_MAKE_OPTIONS, f"STANCFLAGS=--include-paths={folder}", str(target)]
        # Copying a CmdStan shuffles its files' times, and make would then try to rebuild inside it.
        prebuilt = [file for pattern in _PREBUILT for file in cmdstan.glob(pattern)]
        command += [f"--assume-old={file.relative_to(cmdstan)}" for file in prebuilt]
        if (header := target.with_suffix(".hpp")).exists():
            # make would take a header with the program's name for stanc's output.
            header = header.rename(Path(folder, "user_header.hpp"))
            command += ["STANCFLAGS+=--allow-undefined", f"USER_HEADER={header}"]
        try:
            subprocess.run(
                command,
                cwd=cmdstan,
                env=_build_environment(cmdstan),
                capture_output=True,
                text=True,
                check=True,
            )
        except (OSError, subprocess.CalledProcessError) as error:
            reason = getattr(error, "stderr", str(error))[-2000:]
            raise InputError(
                f"Could not compile {program}.stan with {cmdstan}:\n{reason}\n"
                "For a CmdStan that comes with its compiler, unset CMDSTAN and run: breeding-sim install-stan"
            ) from None
        with atomic_path(executable) as partial:
            shutil.copy(target, partial)


def _build_environment(cmdstan: Path) -> dict[str, str]:
    """conda-forge puts make and the compiler beside CmdStan. Any other CmdStan uses the system's."""
    tools = cmdstan.parent
    compilers = [*tools.glob("*-conda-linux-gnu-c++"), *tools.glob("*-apple-darwin*-clang++")]
    if not compilers:
        return dict(os.environ)
    path = os.pathsep.join([str(tools), *os.get_exec_path()])
    return {**os.environ, "PATH": path, "CXX": compilers[0].name}
