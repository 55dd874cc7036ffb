import pyarrow.csv
import pytest

from motherlode import pipelines
from tests.pipelines.live.running import written
from tests.pipelines.test_signals import BURSTS, IN_TIME, PAIRS


@pytest.mark.parametrize(("job", "options"), [("bursts", BURSTS), ("correlate", PAIRS)])
def test_a_killed_run_goes_on_as_if_nothing_had_happened(start, tmp_path, job, options):
    pyarrow.csv.write_csv(IN_TIME, tmp_path / "whole.csv")
    lines, growing = (tmp_path / "whole.csv").read_text().splitlines(True), tmp_path / "growing.csv"
    expected = getattr(pipelines, job)(tmp_path / "whole.csv", by="host", **options).to_pylist()
    last = max(row.get("window_end", 0) for row in expected)  # ends with the input, and so never
    expected = [row for row in expected if row.get("window_end") != last]
    arguments = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    arguments += ["--by=host", "--follow", "--lateness=0", "--state=state", "--output=out/"]
    growing.write_text("".join(lines[:25_000]))
    first = start(job, growing, *arguments)
    first.until(lambda: written(tmp_path / "out"))
    first.kill()
    with growing.open("a") as file:
        file.writelines(lines[25_000:])
    second = start(job, growing, *arguments)
    second.until(lambda: len(written(tmp_path / "out")) >= len(expected))
    second.end()
    assert sorted(written(tmp_path / "out"), key=str) == sorted(expected, key=str)
