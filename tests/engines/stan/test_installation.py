"""Finding, installing and compiling. Downloads and builds are stood in for; the other tests use real ones."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

from breeding_sim.cli.app import app
from breeding_sim.engines.estimators import prepare
from breeding_sim.engines.stan import compilation, installation
from breeding_sim.errors import InputError
from breeding_sim.model.methods import resolve_method

# Stands in for CmdStan's makefile: "compiles" by copying the program, and logs each build.
MAKEFILE = "%: %.stan\n\t@echo $(notdir $@) >> $(BUILD_LOG)\n\t@sleep 0.2\n\t@cp $< $@\n"


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "my cache"))
    monkeypatch.delenv("CMDSTAN", raising=False)


@pytest.fixture
def cmdstan(tmp_path, monkeypatch):
    folder = tmp_path / "cmdstan"
    folder.mkdir()
    (folder / "makefile").write_text(MAKEFILE)
    monkeypatch.setenv("CMDSTAN", str(folder))
    monkeypatch.setenv("BUILD_LOG", str(tmp_path / "builds"))
    return folder


@pytest.mark.parametrize("engine", ["stan", "stan-latent"])
def test_without_stan_the_error_names_the_command(engine):
    with pytest.raises(InputError, match="Run: breeding-sim install-stan"):
        prepare([resolve_method({"name": "A-tree", "engine": engine})])


def test_a_wrong_cmdstan_variable_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(tmp_path))
    with pytest.raises(InputError, match=r"CMDSTAN is .* holds no CmdStan"):
        installation.install_cmdstan()


def test_install_stan_uses_an_existing_cmdstan_and_writes_nothing_there(cmdstan, tmp_path, monkeypatch):
    monkeypatch.setattr(installation, "_download", pytest.fail)
    result = CliRunner().invoke(app, ["install-stan"])
    assert (result.exit_code, result.stdout.strip()) == (0, str(cmdstan))
    assert (tmp_path / "builds").read_text().split() == ["latent", "marginal"]
    assert [file.name for file in cmdstan.iterdir()] == ["makefile"]


def test_what_cmdstan_has_built_is_not_rebuilt_for_being_old(cmdstan):
    (cmdstan / "bin").mkdir()
    (cmdstan / "bin" / "stanc").touch()
    os.utime(cmdstan / "bin" / "stanc", (1, 1))
    (cmdstan / "makefile").write_text("%: %.stan bin/stanc\n\tcp $< $@\nbin/stanc: makefile\n\tfalse\n")
    assert compilation.compiled("marginal").is_file()


def test_parallel_callers_share_one_build(cmdstan, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        [executable] = set(pool.map(compilation.compiled, ["marginal"] * 4))
    assert "generated quantities" in executable.read_text()
    assert (tmp_path / "builds").read_text().split() == ["marginal"]


def test_an_edit_rebuilds_only_the_programs_that_it_reaches(cmdstan, tmp_path, monkeypatch):
    models = tmp_path / "bundle" / "models"
    models.mkdir(parents=True)
    for name in ("latent.stan", "latent.hpp", "marginal.stan", "prior_data.stan"):
        (models / name).touch()
    monkeypatch.setattr(compilation, "BUNDLE", models.parent)

    def rebuilt_after(name):
        before = {program: compilation.compiled(program) for program in compilation.PROGRAMS}
        (models / name).write_text("// edited")
        return [program for program in before if compilation.compiled(program) != before[program]]

    assert rebuilt_after("latent.hpp") == ["latent"]
    assert rebuilt_after("prior_data.stan") == ["latent", "marginal"]


def test_a_failed_build_shows_the_compilers_words(cmdstan):
    (cmdstan / "makefile").write_text("%: %.stan\n\t@echo no such compiler >&2; false\n")
    with pytest.raises(InputError, match="no such compiler"):
        compilation.compiled("marginal")


def test_an_interrupted_installation_is_finished_once(monkeypatch):
    attempts = []

    async def download():
        installation._prefix().mkdir(exist_ok=True)
        time.sleep(0.1)  # so that the second caller arrives meanwhile
        attempts.append(True)
        if len(attempts) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(installation, "_download", download)
    with pytest.raises(KeyboardInterrupt):
        installation.install_cmdstan()
    with pytest.raises(InputError, match="not installed"):
        installation.find_cmdstan()
    with ThreadPoolExecutor(2) as pool:
        found = {future.result() for future in [pool.submit(installation.install_cmdstan) for _ in range(2)]}
    assert (found, len(attempts)) == ({installation.find_cmdstan()}, 2)


def test_a_cache_that_cannot_be_written_is_explained(tmp_path):
    (tmp_path / "my cache").touch()
    with pytest.raises(InputError, match="Set XDG_CACHE_HOME"):
        installation.install_cmdstan()
