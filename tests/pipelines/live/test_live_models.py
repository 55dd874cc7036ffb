import pyarrow.csv
import pyarrow.parquet as pq

from motherlode import pipelines
from tests.pipelines.live.running import written
from tests.sketches.models.reference import mixed


def lines_of(tmp_path):
    pyarrow.csv.write_csv(mixed(0, 1500, 0.05), tmp_path / "whole.csv")
    return (tmp_path / "whole.csv").read_text().splitlines(keepends=True)


def test_a_killed_classifier_goes_on_as_if_nothing_had_happened(start, tmp_path):
    lines, growing = lines_of(tmp_path), tmp_path / "growing.csv"
    arguments = ["classify", growing, "--label=label", "--follow", "--state=state", "--output=out/"]
    growing.write_text("".join(lines[:701]))
    first = start(*arguments)
    first.until(lambda: len(written(tmp_path / "out")) == 700)
    first.kill()
    with growing.open("a") as file:
        file.writelines(lines[701:])
    second = start(*arguments)
    second.until(lambda: len(written(tmp_path / "out")) == 1500)
    second.end()
    assert written(tmp_path / "out") == pipelines.classify(growing, label="label").to_pylist()
    assert "same as last" in second.err


def test_an_outlier_in_a_pipe_is_reported_while_it_is_open(start, tmp_path):
    running = start(
        "outliers", "-", "--format=csv", "--follow", "--min-score=14", "--keep=x", "--json"
    )
    running.send("".join(lines_of(tmp_path)) + "5000,1e9,red,7,2\n")
    (row,) = running.until(lambda: running.rows)
    assert (row["row"], row["reason"], row["x"]) == (1500, "x", "5000")
    running.end(None)


def test_the_top_outliers_and_the_clusters_of_a_pipe_are_those_of_the_file(start, tmp_path):
    text = "".join(lines_of(tmp_path))
    for job, name in ((pipelines.outliers, "top"), (pipelines.cluster, "clusters")):
        output = tmp_path / f"{name}.parquet"
        running = start(
            job.name, "-", "--format=csv", "--follow", f"--{name}=3", "--output", output
        )
        running.send(text)
        running.end(None)
        once = {"one_pass": True} if name == "clusters" else {}
        assert (
            pq.read_table(output).to_pylist()
            == job(tmp_path / "whole.csv", **{name: 3}, **once).to_pylist()
        )
