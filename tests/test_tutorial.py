"""docs/tutorial.md, carried out as it is written, with the real command and the real workflow."""

import re
import subprocess
import sys
from pathlib import Path

from examples import blocks, commands

from breeding_sim.yaml_files import as_yaml, read_mapping

TUTORIAL = Path(__file__).parent.parent / "docs" / "tutorial.md"
CLI = [sys.executable, "-c", "from breeding_sim.cli.app import main; main()"]


def test_the_tutorial_leads_from_init_to_a_report_with_ones_own_estimator(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed, names = [], {}
    for language, content in blocks(TUTORIAL.read_text(encoding="utf-8")):
        if language == "sh":
            for arguments in commands(content):
                ended = subprocess.run([*CLI, *arguments], capture_output=True, text=True)
                assert ended.returncode == 0, ended.stderr
                printed.append(ended.stdout)
        elif language == "yaml":
            Path("changes.yaml").write_text(content)
            Path("mine.yaml").write_text(
                as_yaml(read_mapping(Path("mine.yaml")) | read_mapping(Path("changes.yaml")))
            )
        elif file := re.match(r"# (\w+\.py)", content):
            Path(file[1]).write_text(content)
        else:
            exec(content, names)

    *_, second_dry_run, report = printed
    assert re.findall(r"^  (\S+):", second_dry_run, re.MULTILINE) == ["top-markers", "selected_merit"]
    assert "Simulations" not in second_dry_run
    page = Path(report.strip()).read_text(encoding="utf-8")
    assert all(text in page for text in ("top-markers", "count=200", "selected_merit", "My analysis"))
    assert Path("results/mine/tables/replicates_needed.csv").exists()
    assert len(names["mine"]) == 2 * 3
    assert names["mine"]["se"].gt(0).all()
