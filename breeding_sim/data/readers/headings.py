"""The headings of tables, whatever their letter case and punctuation."""

import re

from breeding_sim.data.names import caseless

# Headings, as `heading_key` spells them, that say what a column of labels holds.
INDIVIDUAL_HEADINGS = frozenset(
    {"id", "iid", "gid", "individual", "line", "genotype", "taxa", "sample", "sampleid", "animal"}
    | {"accession", "variety", "hybrid", "name", "samplename", "germplasmname", "accessionname"}
    | {"subjectid", "dnaassay", "cultivar"}
)
MARKER_HEADINGS = frozenset(
    {"marker", "markers", "markerid", "markername", "snp", "snpid", "snpname", "rs", "locus"}
    | {"alleleid", "cloneid", "probesetid"}
)
FAMILY_HEADINGS = frozenset({"fid", "family", "familyid", "fam"})

_PUNCTUATION = re.compile(r"[\W_]+")


def heading_key(heading: str) -> str:
    """The same for `Grain Yield` and `grain_yield`."""
    return _PUNCTUATION.sub("", caseless(heading))


def heading_keys(heading: str) -> set[str]:
    """Those under which a column is found. Breedbase heads one `name|ontology id`, and either will do."""
    return set(map(heading_key, [heading, *heading.rsplit("|", 1)])) - {""}
