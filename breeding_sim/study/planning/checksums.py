"""The checksums of a user's files. Planning reads a large one once, and jobs look at its size and times."""

import json
import time
from contextlib import suppress
from pathlib import Path

from breeding_sim.files import checksum, write_text
from breeding_sim.study.store.layout import CHECKSUMS

_LARGE_BYTES = 1_000_000
_TICK_SECONDS = 2  # of the coarsest file system's clock

_known: dict[str, str] = {}  # by a file's path, size and times


def checksum_of(file: Path) -> str:
    """Any edit changes a file's `ctime`, even one that puts the size and the modification time back."""
    stat = file.stat()
    if stat.st_size < _LARGE_BYTES:
        return checksum(file)
    version = f"{file} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
    if version not in _known:
        # A second edit within the same tick would not show.
        if 0 < (young := stat.st_ctime + _TICK_SECONDS - time.time()) <= _TICK_SECONDS:
            time.sleep(young)
        _known[version] = checksum(file)
    return _known[version]


def save_checksums(store: Path, files: set[Path]) -> None:
    paths = set(map(str, files))
    theirs = {version: one for version, one in _known.items() if version.rsplit(" ", 3)[0] in paths}
    write_text(store / CHECKSUMS, json.dumps(theirs))


def load_checksums(store: Path) -> None:
    with suppress(FileNotFoundError, ValueError):
        _known.update(json.loads((store / CHECKSUMS).read_bytes()))
