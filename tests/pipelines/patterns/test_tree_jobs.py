import gzip
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from subprocess import PIPE

import pytest

from motherlode import pipelines
from motherlode.pipelines.readers import trees as reader
from motherlode.pipelines.readers.files import find_files
from motherlode.pipelines.readers.layout import Hints
from motherlode.sketches import FrequentTrees, InputError
from tests.conftest import ROOT
from tests.pattern_reference import (
    bounds,
    check_promise,
    exact_counts,
    frequent,
    random_forest,
    tree_counts,
)

ELEVEN = "<R><A><B/><A/><C><B/></C></A><C><A><B/><C/></A><B/></C></R>"


def as_xml(pairs):
    text, path = "", []
    for depth, label in [*pairs, (0, None)]:
        while len(path) > depth:
            text += f"</{path.pop()}>\n"
        path.append(label)
        text += f"<{label}>" * bool(label)
    return text


def test_the_example_of_eleven_nodes(motherlode, saved):
    outcome = motherlode("trees", saved("a.xml", ELEVEN), "--min-count", 2, "--json")
    assert outcome.rows[0] == {"pattern": "(B)", "size": 1, "estimate": 4, "lower": 4, "upper": 4}
    assert {"(A(B))": 2, "(A(B)(C))": 2, "(C(B))": 2}.items() < exact_counts(outcome.rows).items()
    assert "11 nodes in" in outcome.err


def test_each_engine_counts_sharded_trees_exactly(engine, saved, monkeypatch):
    """In so little memory each tree is swept several times, and the first pass leaves doubts."""
    monkeypatch.setattr(reader, "_SMALLEST_PIECE", 1)
    shards = [random_forest(n, 9000, ["abc", "abd", "cde"][n], is_one_tree=True) for n in range(3)]
    files = [saved(f"{n}.xml", as_xml(pairs)) for n, pairs in enumerate(shards)]
    counts = sum((tree_counts(pairs, 3) for pairs in shards), Counter())
    options = {"max_size": 3, "memory": "1MB", "engine": engine}
    assert exact_counts(pipelines.trees(files, min_count=270, **options)) == frequent(
        counts, 0.01, 27000
    )
    if engine != "spark":
        windows = pipelines.trees(files[2], window=4500, engine=engine, min_count=1, max_size=1)
        assert windows["window_start"].to_pylist() == [0] * 3 + [4500] * 3
    if engine == "local":
        one_pass = pipelines.trees(files, support=0.01, method="streamt", **options)
        assert any(a < b for a, b in check_promise(one_pass, counts, 0.01, 27000).values())


def test_treeminer_skips_levels(saved, cuts):
    pairs = random_forest(1, 200, is_one_tree=True)
    rows = pipelines.trees(
        saved("a.xml", as_xml(pairs)), method="treeminer", support=0.02, max_size=4
    )
    assert exact_counts(rows) == frequent(tree_counts(pairs, 4, embedded=True), 0.02, 200)


def test_json_is_one_forest_however_it_is_saved(saved):
    documents = [{"user": {"id": n, "tags": ["a"] * n}, "ok": True} for n in range(3)]
    lines = "".join(json.dumps(document) + "\n" for document in documents)
    ways = [
        saved("a.jsonl", lines),
        saved("a.json", "\ufeff" + lines.replace("\n", "\r\n\r\n")),
        saved("a.json.gz", gzip.compress(lines.encode("utf-16"))),
        [saved(f"many/{n}.json", json.dumps(each, indent=2)) for n, each in enumerate(documents)],
        {"text": list(map(json.dumps, documents))},
    ]
    first, *others = (pipelines.trees(way, min_count=2, values=True) for way in ways)
    assert others == [first] * 4
    assert exact_counts(first)["($(user(id)(tags(*(=a))))(ok(=true)))"] == 2


def test_typed_rows_and_nested_columns_are_trees_without_their_null_fields():
    rows = [{"a": 1, "b": {"c": ['":null']}}, {"b": {"c": []}}, {"a": 2}]
    expected = pipelines.trees({"text": list(map(json.dumps, rows))}, min_count=1, values=True)
    assert pipelines.trees(rows, min_count=1, values=True) == expected
    assert (
        pipelines.trees({"id": [1, 2, 3], "d": rows}, item="d", min_count=1, values=True)
        == expected
    )
    with pytest.raises(InputError, match="which column holds XML or JSON"):
        pipelines.trees(rows, window=2)


def test_a_malformed_document_in_a_column_has_a_line_and_can_be_set_aside(
    motherlode, saved, tmp_path
):
    call = ["trees", saved("a.csv", "id,doc\n1,<a/>\n2,<a>\n3,<a/>\n"), "--item", "doc", "--json"]
    assert 'a.csv, line 3: in its "doc", line 1: the XML is cut off' in motherlode(*call).refusal
    assert exact_counts(motherlode(*call, "--bad-records", tmp_path / "bad.jsonl").rows) == {
        "(a)": 2
    }


def test_json_lines_have_keys_conditions_and_windows(saved):
    records = [{"at": 3600 * (n // 2), "kind": "ab"[n % 2], "ab"[n // 2 % 2]: 1} for n in range(4)]
    path = saved("a.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    rows = pipelines.trees(
        path, min_count=1, max_size=1, by="kind", where="kind=a", time="at", window="1h"
    )
    found = [(row["window_start"].hour, row["kind"], row["pattern"]) for row in rows.to_pylist()]
    assert [row for row in found if row[2] in ("(a)", "(b)")] == [(0, "a", "(a)"), (1, "a", "(b)")]


def test_windows_and_forgetting_count_the_nodes_of_one_document(motherlode, saved):
    path = saved("a.xml", "<top>" + "<r><x/></r>" * 500 + "<r><y/></r>" * 500 + "</top>")
    options = ["--support", 0.3, "--json"]
    assert "(r(y))" not in bounds(motherlode("trees", path, *options).rows)
    assert bounds(motherlode("trees", path, "--half-life", 100, *options).rows).keys() == {
        "(r)",
        "(y)",
        "(r(y))",
    }
    rows = motherlode("trees", path, "--window", 800, "--slide", 600, *options).rows
    found = [(r["window_start"], r["pattern"], r["estimate"]) for r in rows if r["size"] == 2]
    assert found == [(0, "(r(x))", 399), (1200, "(r(y))", 399), (1800, "(r(y))", 100)]
    assert "number of nodes" in motherlode("trees", path, "--window", "5m").refusal


def test_latin_1_namespaces_and_a_dtd_beside_the_document(saved, cuts):
    saved("names.dtd", '<!ENTITY uuml "&#252;"><!ENTITY by "<author>M&uuml;ller</author>">')
    text = """<?xml version='1.0' encoding='ISO-8859-1'?><!DOCTYPE x:a SYSTEM "names.dtd">
        <x:a xmlns:x="u" xmlns:y="u"><y:é>&by;</y:é><x:é><author>Müller</author></x:é></x:a>"""
    folder = saved("a.xml", text.encode("latin-1")).parent
    assert (
        exact_counts(pipelines.trees(folder, min_count=2, values=True))["(é(author(=Müller)))"] == 2
    )


def test_no_entity_reads_another_file(motherlode, saved):
    secret = saved("secret.txt", "<!ENTITY s 'hidden'>")
    named = saved("a.xml", f'<!DOCTYPE a [<!ENTITY s SYSTEM "{secret}">]>\n<a>&s;</a>')
    assert "a.xml, line 2: an entity would read" in motherlode("trees", named, "--values").refusal
    saved("other/names.dtd", "<!ENTITY s 'hidden'>")
    for doctype in (
        'SYSTEM "secret.txt"',
        'SYSTEM "other/names.dtd"',
        '[<!ENTITY % p SYSTEM "secret.txt">%p;]',
    ):
        path = saved("b.xml", f"<!DOCTYPE a {doctype}><a>&s;</a>")
        assert "(a(=&s;))" in bounds(pipelines.trees(path, values=True))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xml", "<a>\n<b>\n</a>", "line 3: this is not well-formed XML: mismatched tag"),
        ("a.xml", "<a>\n<b/>", "line 2: the XML is cut off"),
        ("a.xml", b"<a>\n\xe9</a>", "line 2: this is not well-formed XML, or not in the encoding"),
        ("a.json", '{"a":\n[1,\n2,,]}', "line 3: this is not valid JSON"),
        ("a.json", '{"a":\n[1,', "line 2: the JSON is cut off"),
        ("a.json", b'{"a":\n"\xe9"}', "line 2: the text is not UTF-8"),
        ("a.jsonl", '{"a":1}\n{"a":\n{"a":2}\n', "line 2: the line is cut off"),
    ],
)
def test_malformed_input_names_file_and_line(motherlode, saved, cuts, name, text, message):
    assert f"{name}, {message}" in motherlode("trees", saved(name, text)).refusal


def test_empty_files_and_saved_summaries(motherlode, saved, tmp_path):
    assert motherlode("trees", saved("empty.xml", ""), "--json").rows == []
    for name in "ab":
        path = saved(f"{name}.xml", ELEVEN + f"<!--{name}-->")
        pipelines.trees(path, min_count=4, save=tmp_path / f"{name}.summary")
    assert (
        exact_counts(motherlode("merge", tmp_path / "*.summary", "--json").rows)["(A(B)(C))"] == 4
    )


@pytest.mark.parametrize(
    ("name", "options", "nodes", "pattern", "count"),
    [
        ("mondial.xml", "--no-attributes", "69,635", "(city(name)(latitude)(longitude))", 3372),
        (
            "SigmodRecord.xml",
            "--no-attributes",
            "11,526",
            "(article(title)(authors(author)))",
            1504,
        ),
        ("twitter.json", "", "13,914", "(user(id)(name)(lang))", 173),
        (
            "citm_catalog.json",
            "",
            "37,778",
            "(*(amount)(audienceSubCategoryId)(seatCategoryId))",
            907,
        ),
    ],
)
def test_patterns_of_public_documents(motherlode, real_data, name, options, nodes, pattern, count):
    outcome = motherlode("trees", real_data / f"trees/{name}.gz", "--json", *options.split())
    assert exact_counts(outcome.rows)[pattern] == count and f"{nodes} nodes" in outcome.err


def test_streamt_holds_all_that_freqt_finds_in_a_document_whose_structure_changes(real_data):
    path, options = real_data / "trees/mondial.xml.gz", {"support": 0.005, "max_size": 3}
    exact = exact_counts(pipelines.trees(path, **options))
    summary = FrequentTrees(memory=4 * 10**6, **options)
    for batch in reader.TreeFiles(find_files([str(path)]), Hints(), values=False, attributes=True):
        for start in range(0, len(batch), 5000):
            summary.update(batch[start : start + 5000])
    found = bounds(summary.result())
    assert all(found[pattern][0] <= count <= found[pattern][1] for pattern, count in exact.items())
    assert any(lower < upper for lower, upper in found.values())
    assert all(found[pattern][0] < 0.005 * summary.total for pattern in found.keys() - exact.keys())


def test_the_job_file_runs_as_it_is_in_a_checkout(motherlode, monkeypatch):
    monkeypatch.chdir(ROOT)
    rows = motherlode("run", "configs/trees/stored-results.toml", "--json").rows
    assert "(*(estimate)(lower)(upper))" in exact_counts(rows)


def test_an_endless_document_gives_each_window_as_it_closes():
    command = [
        Path(sys.executable).with_name("motherlode"),
        "trees",
        "-",
        "--window",
        "101",
        "--json",
    ]
    with subprocess.Popen(
        [*command, "--support", "0.4"], stdin=PIPE, stdout=PIPE, text=True
    ) as run:
        for text, pattern in [("<top>" + "<a/>" * 100, "(a)"), ("<b/>" * 101, "(b)")]:
            print(text, file=run.stdin, flush=True)
            assert json.loads(run.stdout.readline())["pattern"] == pattern
        run.terminate()
        assert run.wait(30) == 0


def test_a_followed_document_is_answered_anew_as_it_grows(saved):
    path = saved("a.xml", "<top>" + "<a/>" * 500)
    command = [Path(sys.executable).with_name("motherlode"), "trees", path, "--follow", "--json"]
    with subprocess.Popen([*command, "--support", "0.6", "--half-life", "20"], stdout=PIPE) as run:
        assert json.loads(run.stdout.readline())["pattern"] == "(a)"
        with path.open("a") as more:
            more.write("<b/>" * 100)
        assert json.loads(run.stdout.readline()).items() > {"revision": 1, "pattern": "(b)"}.items()
        run.terminate()
        assert run.wait(30) == 0 and not run.stdout.read()
