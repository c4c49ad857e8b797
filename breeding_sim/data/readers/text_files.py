"""Opening a user's file, with a message for each way in which that can fail."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import chardet

from breeding_sim.data import limits
from breeding_sim.errors import InputError

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")
_SAMPLED_BYTES = 2**20


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(f"{path} is not text in a known encoding. Save it as CSV UTF-8 or .xlsx.") from None
    except csv.Error as error:
        raise InputError(f"{path} has a quotation mark that is never closed: {error}.") from None
    except (OSError, EOFError, zlib.error, BadZipFile, ParseError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


@contextmanager
def open_text(path: Path) -> Iterator[io.TextIOWrapper]:
    with reading(path), gzip.open(path) if path.suffix.lower() in (".gz", ".bgz") else path.open("rb") as raw:
        if path.stat().st_size > limits.MAX_TEXT_FILE_BYTES:
            raise InputError(
                f"{path} is larger than {limits.MAX_TEXT_FILE_BYTES / 1e9:g} GB, the limit for text files. "
                "Genotypes in a PLINK bed file have no such limit."
            )
        found = chardet.detect(
            raw.read(_SAMPLED_BYTES),
            max_bytes=_SAMPLED_BYTES,
            include_encodings=_ENCODINGS,
            compat_names=False,
        )["encoding"]
        raw.seek(0)
        # A file that starts as plain ASCII may go on as UTF-8.
        yield io.TextIOWrapper(raw, found if found in ("utf-16", "cp1252") else "utf-8-sig")
