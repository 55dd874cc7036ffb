import shutil

import pytest

from tests.conftest import ROOT


@pytest.mark.parametrize(
    "config", sorted((ROOT / "configs/text").glob("*.toml")), ids=lambda path: path.name
)
def test_each_text_job_file_runs_as_it_is_in_a_checkout(motherlode, tmp_path, monkeypatch, config):
    shutil.copytree(ROOT / "pipelines", tmp_path / "pipelines")
    monkeypatch.chdir(tmp_path)
    assert len(motherlode("run", config, "--json").rows) >= 10
