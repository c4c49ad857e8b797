"""Finding, reading and copying the YAML files of studies."""

import re
from pathlib import Path

from breeding_sim.bundle import BUNDLE
from breeding_sim.errors import InputError
from breeding_sim.study.spec.study import Study
from breeding_sim.yaml_files import read_mapping

_CODE_FILE = re.compile(r"[\w/]+\.(?:py|R)\b")


def bundled_studies() -> dict[str, Path]:
    return {file.stem: file for file in sorted((BUNDLE / "config").glob("*.yaml"))}


def default_out(study: str) -> Path:
    return Path("results", Path(study).stem)


def load_study(study: str | Path, *, replicates: int | None = None, seed: int | None = None) -> Study:
    """Read `study`, a bundled one's name or a YAML file. `replicates` and `seed` replace the file's."""
    file = _find_study(study)
    content = read_mapping(
        file, otherwise="does not describe a study. `breeding-sim init quick FILE` writes one."
    )
    overrides = {
        key: value for key, value in {"replicates": replicates, "seed": seed}.items() if value is not None
    }
    parsed = Study.parse(content | overrides | {"folder": file.absolute().parent}, origin=str(file))
    return parsed.model_copy(update={"analyses": tuple(_find_script(path, file) for path in parsed.analyses)})


def copy_study(study: str | Path, file: Path) -> list[Path]:
    """Write an editable copy of `study` to `file`, and beside it the Python and R files that it names.

    Return the files written. An existing file is never replaced.
    """
    original = _find_study(study)
    copies = {file: original}
    if original in bundled_studies().values():
        named = _CODE_FILE.findall(original.read_text(encoding="utf-8"))
        copies |= {
            file.parent / name: original.parent / name for name in named if (original.parent / name).is_file()
        }
    if taken := [copy for copy in copies if copy.exists() or copy.is_symlink()]:
        advice = "Choose another name" if taken[0] == file else "Put the study in another folder"
        raise InputError(f"{taken[0]} already exists. {advice}.")
    for copy, source in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        with copy.open("xb") as written:
            written.write(source.read_bytes())
    return list(copies)


def _find_study(study: str | Path) -> Path:
    bundled = bundled_studies()
    file = bundled.get(str(study), Path(study))
    if not file.is_file():
        raise InputError(f"{study} is neither a file nor a bundled study ({', '.join(bundled)}).")
    return file


def _find_script(script: Path, study_file: Path) -> Path:
    for folder in (study_file.parent, BUNDLE):
        if (folder / script).is_file():
            return (folder / script).resolve()
    raise InputError(f"{study_file} is not valid:\n  analyses: there is no script {script} beside it")
