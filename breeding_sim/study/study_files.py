"""Finding, reading and copying the YAML files of studies."""

from pathlib import Path

from breeding_sim.bundle import BUNDLE
from breeding_sim.errors import InputError
from breeding_sim.study.sources import FoldsSource
from breeding_sim.study.spec import Study
from breeding_sim.yaml_files import read_mapping


def bundled_studies() -> dict[str, Path]:
    return {file.stem: file for file in sorted((BUNDLE / "config").glob("*.yaml"))}


def default_out(study: str) -> Path:
    return Path("results", Path(study).stem)


def load_study(study: str | Path, *, replicates: int | None = None, seed: int | None = None) -> Study:
    """Read a bundled study by its name, or a YAML file. `replicates` and `seed` replace the file's."""
    file = _find_study(study)
    content = read_mapping(
        file, otherwise="does not describe a study. `breeding-sim init quick FILE` writes one."
    )
    overrides = {
        key: value for key, value in {"replicates": replicates, "seed": seed}.items() if value is not None
    }
    parsed = Study.parse(content | overrides, origin=str(file))
    source = parsed.source.beside(file.parent) if isinstance(parsed.source, FoldsSource) else parsed.source
    analyses = tuple(_find_script(path, file) for path in parsed.analyses)
    return parsed.model_copy(update={"source": source, "analyses": analyses})


def copy_study(study: str | Path, file: Path) -> None:
    """Write an editable copy of a study, with its comments. An existing file is never replaced."""
    content = _find_study(study).read_bytes()
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with file.open("xb") as copy:
            copy.write(content)
    except FileExistsError:
        raise InputError(f"{file} already exists. Choose another name.") from None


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
