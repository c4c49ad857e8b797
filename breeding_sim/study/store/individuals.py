"""A cross-validation's individuals in the store: their markers, matrices and components, or their pedigree.

A fit job maps the matrices into memory.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data import limits
from breeding_sim.data.archives import reading_archive, write_archive
from breeding_sim.data.component_cache import ComponentCache
from breeding_sim.data.components import PrincipalComponents, load_components, save_components
from breeding_sim.data.dataset import Dataset, Records
from breeding_sim.data.markers import Markers
from breeding_sim.data.panel import Panel, build_panel
from breeding_sim.data.panel_file import load_panel
from breeding_sim.data.pedigree import Genomic, Pedigree
from breeding_sim.errors import InputError
from breeding_sim.study.sources.base import Needs
from breeding_sim.study.store.layout import COMPONENTS, PANEL, matrix_name

# A method that asks for more components decomposes again.
_STORED_COMPONENTS = 4000
_STORED_RANDOMISED_COMPONENTS = 1000  # above the limit for dense matrices, where each one costs time


def store_components(folder: Path, verify: Callable[[], None]) -> None:
    components = components_of(load_panel(folder / PANEL).markers)
    verify()
    save_components(components, folder / COMPONENTS)


def bare_panel(markers: Markers) -> Panel:
    """As it is stored: the markers alone."""
    return build_panel(markers, ())[0]


def matrices_of(markers: Markers, needs: Needs) -> Mapping[str, Floats]:
    if not needs.terms or len(markers.genotypes.ids) > limits.MAX_INDIVIDUALS:
        return {}
    return build_panel(markers, needs.terms)[1]


def components_of(markers: Markers) -> PrincipalComponents:
    """They serve every trial, fold and number of components."""
    ids, count = markers.genotypes.ids, _STORED_COMPONENTS
    if len(ids) > limits.MAX_INDIVIDUALS:
        count = min(_STORED_RANDOMISED_COMPONENTS, limits.MAX_COMPONENT_CELLS // len(ids))
    return ComponentCache().leading(count, ids, markers, None)


def read_genotyped(folder: Path, needs: Needs) -> Dataset:
    """The markers cost nothing, and always come along."""
    markers = load_panel(folder / PANEL).markers
    check_size(markers, needs)
    components = load_components(folder / COMPONENTS) if needs.components else None
    terms = [term for term in needs.matrices if np.load(folder / matrix_name(term), mmap_mode="r").flat[0]]
    return without_records(markers, read_matrices(folder, needs), components, terms)


def read_matrices(folder: Path, needs: Needs) -> dict[str, Floats]:
    stored = {term: np.asarray(np.load(folder / matrix_name(term), mmap_mode="r")) for term in needs.terms}
    return {term: matrix for term, matrix in stored.items() if matrix.ndim == 2}


def without_records(
    markers: Markers,
    matrices: Mapping[str, Floats],
    components: PrincipalComponents | None,
    terms: Sequence[str],
) -> Dataset:
    """Individuals that are too many for matrices get the products of `terms`."""
    genotyped = Dataset(markers.genotypes.ids, matrices, Records.one_each(np.zeros(0)), markers)
    if terms and len(genotyped.ids) > limits.MAX_INDIVIDUALS:
        from breeding_sim.data.marker_relationships import marker_products

        genotyped = replace(genotyped, products=marker_products(markers, {"additive", *terms}))
    return genotyped if components is None else genotyped.with_components(components)


def check_size(markers: Markers | None, needs: Needs) -> None:
    ids = markers.genotypes.ids if markers else ()
    if markers and needs.matrices:
        limits.check_individuals(len(ids), limits.MAX_MATRIX_FREE, "The source")
        limits.check_calls(len(ids), len(markers.mean_dosage))
    if needs.dense and len(ids) > limits.MAX_INDIVIDUALS:
        raise InputError(
            f"The source has {len(ids):,} individuals, and the limit for methods with relationship "
            f"matrices is {limits.MAX_INDIVIDUALS:,}. {limits.WITHOUT_MATRICES} Nor do BPCRR, BayesR "
            "or an estimator of your own with `terms: []`."
        )


def save_individuals(dataset: Dataset, path: Path) -> None:
    """In the panel's place, where a pedigree, their parents or nothing relates them."""
    arrays: dict[str, Any] = {"ids": np.array(dataset.ids), "unrelated": dataset.unrelated}
    if pedigree := dataset.pedigree:
        arrays |= {
            "sire": pedigree.sire,
            "dam": pedigree.dam,
            **(vars(pedigree.genomic) if pedigree.genomic else {}),
        }
    write_archive(path, **arrays)


def load_individuals(path: Path, matrices: Mapping[str, Floats]) -> Dataset:
    """Without records."""
    with reading_archive(path, "a study's individuals") as arrays:
        ids, unrelated, pedigree = tuple(arrays.pop("ids").tolist()), bool(arrays.pop("unrelated")), None
        if arrays:
            sire, dam = arrays.pop("sire"), arrays.pop("dam")
            pedigree = Pedigree(sire, dam, Genomic(**arrays) if arrays else None)
    return Dataset(ids, matrices, Records.one_each(np.zeros(0)), pedigree=pedigree, unrelated=unrelated)
