import re

import numpy as np
import pandas as pd
import pytest
from data.input_files import assert_same_dataset, load_base, written

from breeding_sim.errors import InputError


def frame(term="additive"):
    data = load_base().dataset
    return pd.DataFrame(data.relationships[term], data.ids, data.ids)


def load(**matrices):
    return load_base(genotypes=None, relationships=matrices)


def test_any_order_and_scale_give_the_dataset_of_the_markers(tmp_path):
    rng = np.random.default_rng(0)
    (7 * frame()).iloc[rng.permutation(40), rng.permutation(40)].to_csv(tmp_path / "a.csv")
    frame("dominance").iloc[::-1].to_csv(tmp_path / "d.csv", sep=";", decimal=",")
    loaded = load(additive=tmp_path / "a.csv", dominance=tmp_path / "d.csv")
    assert_same_dataset(loaded.dataset, load_base().dataset)
    assert loaded.summary.divisors["additive"] == pytest.approx(7)
    assert "Divided the additive matrix by 7," in " ".join(loaded.notes)


@pytest.mark.parametrize(
    ("style", "error"), [("%.2f", 5e-3), ("%.4f", 5e-5), ("%.4g", 5e-4), ("%.9f", 5e-10)]
)
def test_rounding_of_a_singular_matrix_is_forgiven(tmp_path, style, error):
    twins = np.r_[0:20, 0:20]
    singular = pd.DataFrame(frame().to_numpy()[np.ix_(twins, twins)], frame().index, frame().index)
    singular.iloc[20:, :] = singular.iloc[20:, :] / 3
    singular.iloc[:, 20:] = singular.iloc[:, 20:] / 3
    singular.to_csv(tmp_path / "a.csv", float_format=style)
    loaded = load(additive=tmp_path / "a.csv")
    found = loaded.dataset.relationships["additive"]
    assert np.linalg.eigvalsh(found)[0] > -1e-9
    np.testing.assert_allclose(found * loaded.summary.divisors["additive"], singular, atol=5 * error)


def test_one_triangle_is_enough():
    lower = frame().where(np.tri(40, dtype=bool))
    assert_same_dataset(load(additive=lower).dataset, load(additive=frame()).dataset)


def changed(value, *places):
    matrix = frame().round(4)
    for place in places:
        matrix.iloc[place] = value
    return matrix


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: changed(0.9, (0, 1)), "not symmetric: W101 with W102"),
        (lambda: changed(1.5, (0, 1), (1, 0)), "not positive semi-definite"),
        (lambda: changed(np.nan, (0, 1), (1, 0)), "no value for W101 with W102"),
        (lambda: frame().corr().round(6).mask(np.eye(40, dtype=bool), 0.99), "not positive semi-definite"),
        (lambda: frame().drop(columns="W140"), "only the column has W140"),
        (lambda: frame().rename(index={"W102": "W101"}), "same id: W101"),
        (lambda: 0 * frame(), "zero throughout"),
    ],
)
def test_faulty_matrices(make, cause):
    with pytest.raises(InputError, match=cause):
        load(additive=make())


def test_lines_declared_inbred_lose_a_ready_dominance_matrix():
    matrices = {term: frame(term) for term in ("additive", "dominance")}
    loaded = load_base(genotypes=None, relationships=matrices, inbred=True)
    assert set(loaded.dataset.relationships) == {"additive", "epistasis"}


def test_matrices_must_cover_the_same_individuals():
    with pytest.raises(InputError, match="only one has W101"):
        load(additive=frame(), dominance=frame("dominance").iloc[1:, 1:])


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize(
    "opening",
    ["", "##Matrix_Type=Centered_IBS\n40\n", "taxa," + ",".join(f"V{n + 1}" for n in range(40)) + "\n"],
)
def test_the_matrices_of_gapit_and_tassel(tmp_path, opening, separator):
    content = opening + frame().iloc[::-1, ::-1].to_csv(header=False)
    loaded = load(additive=written(tmp_path, "kinship.txt", content.replace(",", separator)))
    assert_same_dataset(loaded.dataset, load(additive=frame()).dataset)


def packed(folder, name, matrix):
    values, lower = matrix.to_numpy(), np.tril_indices(len(matrix))
    stem = re.sub(r"\.(bin|gz)$", "", name)
    written(
        folder,
        f"{stem}.id",
        "#FID\tIID\n" * ("rel" in name) + "".join(f"0\t{line}\n" for line in matrix.index),
    )
    match name:
        case "a.grm.bin":
            values[lower].astype("<f4").tofile(folder / name)
        case "a.grm.gz":
            np.savetxt(folder / name, np.c_[*np.add(lower, 1), np.full(820, 60), values[lower]])
        case "a.rel.bin":
            np.ascontiguousarray(values).tofile(folder / name)
        case "a.rel":
            written(
                folder,
                name,
                "".join("\t".join(map(str, row[: at + 1])) + "\n" for at, row in enumerate(values)),
            )
    return folder / f"{stem}.id"


@pytest.mark.parametrize("name", ["a.grm.bin", "a.grm.gz", "a.rel.bin", "a.rel"])
def test_the_matrices_of_gcta_and_plink(tmp_path, name):
    order = np.random.default_rng(0).permutation(40)
    ids = packed(tmp_path, name, frame().iloc[order, order])
    for path in (tmp_path / name, ids):
        assert_same_dataset(load(additive=path).dataset, load(additive=frame()).dataset, tolerance=1e-5)
    ids.write_text(ids.read_text() + "0\tW141\n")
    with pytest.raises(InputError, match="41 individuals"):
        load(additive=ids)


def test_gctas_missing_calls_excuse_small_negative_eigenvalues_only(tmp_path):
    loaded = load(additive=packed(tmp_path, "a.grm.bin", frame() - 0.02 * np.eye(40)))
    assert np.linalg.eigvalsh(loaded.dataset.relationships["additive"])[0] > -1e-9
    with pytest.raises(InputError, match="not positive semi-definite"):
        load(additive=packed(tmp_path, "a.grm.bin", frame() - 0.5 * np.eye(40)))
