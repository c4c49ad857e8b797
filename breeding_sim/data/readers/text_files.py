"""Opening a user's file, with a message for each way in which that can fail."""

import bz2
import csv
import io
import json
import lzma
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import filterfalse
from pathlib import Path
from string import Template
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import chardet
from isal import igzip, isal_zlib

from breeding_sim.data import limits
from breeding_sim.errors import InputError

_BLOCK_BYTES = 2**20
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
_COMPRESSED: dict[str, Callable[..., Any]] = {
    ".gz": igzip.open,  # four times as fast as gzip, which pays for reading a file twice
    ".bgz": igzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_UNREADABLE: tuple[Any, ...] = (OSError, EOFError, isal_zlib.error, lzma.LZMAError, BadZipFile, ParseError)

_TO_BED = "--allow-extra-chr --make-bed --out converted"
_FROM_R = 'Convert it in R: write.csv({}, "converted.csv")'
_SAVE = "Save it as .xlsx or CSV, or convert it: soffice --convert-to xlsx $FILE"
# Endings, what they are, and how to convert them. $STEM is the file without its ending.
_UNREAD = (
    (".ped", "a PLINK text fileset", f"Convert it: plink --file $STEM {_TO_BED}"),
    (".tped .tfam", "a transposed PLINK text fileset", f"Convert it: plink --tfile $STEM {_TO_BED}"),
    (".lgen", "a long PLINK text fileset", f"Convert it: plink --lfile $STEM {_TO_BED}"),
    (".pgen .pvar .psam", "a PLINK 2 fileset", f"Convert it: plink2 --pfile $STEM --max-alleles 2 {_TO_BED}"),
    (".bgen", "a BGEN file", f"Convert it: plink2 --bgen $FILE ref-first --sample $STEM.sample {_TO_BED}"),
    (".gen", "an Oxford GEN or a Genepop file", f"Convert GEN: plink2 --data $STEM ref-first {_TO_BED}"),
    (".bcf", "a BCF file", "Convert it: bcftools view $FILE -Oz -o converted.vcf.gz"),
    (
        ".gds",
        "a GDS file",
        'Convert it in R: SeqArray::seqGDS2VCF($QUOTED, "converted.vcf.gz"), or for SNPRelate\'s kind '
        'SNPRelate::snpgdsGDS2BED($QUOTED, "converted")',
    ),
    (
        ".h5 .hdf5",
        "an HDF5 file",
        "If TASSEL wrote it: run_pipeline.pl -h5 $FILE -export converted -exportType VCF",
    ),
    (".rds", "an R object", _FROM_R.format("readRDS($QUOTED)")),
    (".rdata .rda", "an R workspace", _FROM_R.format("get(load($QUOTED)[1])")),
    (".xls .xlsb", "an Excel workbook of another kind than .xlsx", _SAVE),
    (".ods .numbers", "a spreadsheet of another kind than .xlsx", _SAVE),
    (
        ".parquet",
        "a Parquet table",
        'Convert it in Python: pandas.read_parquet($QUOTED).to_csv("converted.csv")',
    ),
    (".zip", "a zip archive", "Unpack it: unzip $FILE"),
    (".tar .tgz", "a tar archive", "Unpack it: tar -xf $FILE"),
    (".zst", "compressed with Zstandard", "Unpack it: zstd -d $FILE"),
)


def _format_suffix(path: Path) -> str:
    """The last suffix that is not one of compression, in lower case."""
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def refuse_other_formats(path: Path) -> None:
    for endings, kind, remedy in _UNREAD:
        if _format_suffix(path) in endings.split():
            names = {
                "FILE": shlex.quote(str(path)),
                "STEM": shlex.quote(str(path.with_suffix(""))),
                "QUOTED": json.dumps(str(path), ensure_ascii=False),
            }
            raise InputError(f"{path} is {kind}, which is not read. {Template(remedy).substitute(names)}")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(f"{path} is not text in a known encoding. Save it as CSV UTF-8 or .xlsx.") from None
    except csv.Error as error:
        raise InputError(f"{path} has a quotation mark that is never closed: {error}.") from None
    except _UNREADABLE as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


@contextmanager
def open_text(path: Path) -> Iterator[io.TextIOWrapper]:
    with reading(path), _COMPRESSED.get(path.suffix.lower(), open)(path, "rb") as raw:
        if path.stat().st_size > limits.MAX_TEXT_FILE_BYTES:
            raise InputError(
                f"{path} is larger than {limits.MAX_TEXT_FILE_BYTES / 1e9:g} GB, the limit for text files. "
                "Genotypes in a PLINK bed file have no such limit."
            )
        # ASCII says nothing of the encoding, and a genotype file is too large to hand over whole.
        sample = next(filterfalse(bytes.isascii, iter(partial(raw.read, _BLOCK_BYTES), b"")), b"")
        sample += raw.read(_BLOCK_BYTES)  # in case that byte is the block's last
        found = chardet.detect(
            sample, max_bytes=2 * _BLOCK_BYTES, include_encodings=_ENCODINGS, compat_names=False
        )
        raw.seek(0)
        yield io.TextIOWrapper(raw, found["encoding"])
