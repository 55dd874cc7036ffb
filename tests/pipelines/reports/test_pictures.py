"""What the pages show is what the data holds."""

import json
import random
import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from motherlode.pipelines import frequent
from motherlode.pipelines.reports import documents, gallery

FOOTER = (
    "この文章は、どの頁の終わりにも同じ形で繰り返し現れる決まり文句であり、本文ではありません。"
)


@pytest.fixture
def table(tmp_path):
    def save(columns, name="rows.parquet"):
        pq.write_table(pa.table(columns), tmp_path / name)
        return tmp_path / name

    return save


@pytest.fixture
def pages(table):
    """Twenty pages of their own text, of which the last twelve go on with one footer."""
    chance = random.Random(1)
    own = ["".join(chr(0x4E00 + chance.randrange(3000)) for _ in range(40)) for _ in range(20)]
    texts = [text + FOOTER * (n >= 8) for n, text in enumerate(own)]
    return table({"id": [f"頁{n}" for n in range(20)], "text": texts})


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def bars(page, section):
    rows = page.locator("section", has=page.get_by_role("heading", name=section)).locator(
        ".ranks li"
    )
    return dict(zip(texts(rows, ".label"), texts(rows, ".figure"), strict=True))


def dots(page, selector):
    """The distinct points of a path in the wide plot; y runs downward."""
    path = page.locator(f".wide {selector}").first.get_attribute("d")
    step = 2 if path.count("M") == path.count("L") else 1
    return np.array(re.findall(r"[ML]([-\d.]+) ([-\d.]+)", path), float)[::step]


def extents(page, selector):
    measure = "all => all.map(e => [e.offsetLeft, e.offsetLeft + e.offsetWidth])"
    return np.array(page.eval_on_selector_all(selector, measure))


def test_ranks_are_drawn_to_scale_with_their_bounds(table, reported):
    items = np.random.default_rng(0).zipf(1.2, 100_000).astype(str)
    page = reported(
        "frequent",
        table({"x": items}),
        "--support",
        0.03,
        "--error",
        0.02,
        "--method",
        "lossy",
        "--workers",
        1,
        "--json",
    )
    rows = page.outcome.rows
    assert texts(page, ".label") == [row["x"] for row in rows]
    drawn = extents(page, ".bar")[:, 1]
    assert drawn == pytest.approx(
        [row["estimate"] * drawn[0] / rows[0]["estimate"] for row in rows], abs=1.5
    )
    assert page.inner_text("h1").startswith("x = 1 leads with")
    assert "of 100,000 records" in page.inner_text("h1")


def test_an_estimate_is_called_one_and_has_its_whisker(table, reported):
    left, right = (table({"x": np.arange(n, n + 50_000)}, f"{n}.parquet") for n in (0, 25_000))
    page = reported("overlap", left, right, "--json")
    known = {row["statistic"]: row for row in page.outcome.rows}
    assert f"share about {known['intersection']['estimate']:,.0f} of about" in page.inner_text("h1")
    scale = extents(page, ".bar")[0, 1] / known["union"]["estimate"]
    bounds = [
        [known[name][end] * scale for end in ("lower", "upper")]
        for name in ("union", "intersection")
    ]
    assert extents(page, ".bounds") == pytest.approx(np.array(bounds), abs=2)


def test_skew_leaves_nulls_aside_and_nulls_are_a_share_of_all(table, reported):
    page = reported("profile", table({"even": list("abcdefghij"), "holed": [*"aaab", *[None] * 6]}))
    assert bars(page, "Skew") == {"holed": "75%", "even": "10%"}
    assert bars(page, "Distinct values") == {"even": "10", "holed": "2"}
    assert bars(page, "Nulls") == {"holed": "60%"}


def test_windows_make_a_timeline_in_their_zone_and_a_saved_summary_shows_the_same(
    table, reported, tmp_path
):
    hours = [0] * 4 + [1] * 4 + [2] * 9
    rows = table(
        {
            "time": [f"2024-04-19T{hour:02}:30:00Z" for hour in hours],
            "x": list("aaab" * 2 + "a" + "b" * 8),
        }
    )
    options = "--item", "x", "--window", "1h", "--timezone", "Asia/Tokyo", "--save", tmp_path / "s"
    page = reported("frequent", rows, *options)
    finding, body = page.inner_text("h1"), page.inner_html("main")
    assert finding == "The highest count is 8, for x = b in the window from 19 Apr 2024 11:00 JST."
    assert texts(page, ".legend li") == ["b", "a"] and "10:00" in texts(page, ".wide text")
    assert reported("show", tmp_path / "s").inner_html("main") == body
    assert bars(reported("merge", tmp_path / "s", "--window", "all"), "most frequent") == {
        "b": "10",
        "a": "7",
    }
    page = reported("trends", rows, "--item", "x", "--window", "1h", "--top", 1)
    assert re.match(
        r"x = (b rose from 25% to 88.9%|a fell from 75% to 11.1%)", page.inner_text("h1")
    )


def test_a_rule_is_put_in_words(saved, reported):
    page = reported(
        "rules",
        saved("baskets.dat", "tea milk\n" * 3 + "tea\n" + "beer\n" * 6),
        "--confidence",
        0.8,
    )
    assert (
        page.inner_text("h1")
        == "Of the baskets with milk, 100% also hold tea: 2.5 times the usual share."
    )
    assert bars(page, "highest lifts") == {"1. milk → tea": "2.5"}


def test_a_pattern_is_drawn_as_its_tree(saved, reported):
    line = json.dumps({"film": {'ti"t(le)': 1, "cast": {"name": 2}}}) + "\n"
    page = reported("trees", saved("films.jsonl", line * 5), "--min-count", 5)
    shape = """function of(li) {
        return [li.firstChild.textContent, ...[...li.querySelectorAll(':scope > ul > li')].map(of)]
    }"""
    assert page.eval_on_selector(".tree > li", shape)[1:] == [
        ["film", ['ti"t(le)'], ["cast", ["name"]]]
    ]


def test_a_spike_leads_to_its_passage(pages, reported):
    page = reported("spectrum", pages, "--id", "id")
    assert page.inner_text("h1").startswith("Some text occurs exactly 12 times")
    page.locator(".wide a", has=page.locator("text")).first.click()
    assert texts(page, ":target p") == [FOOTER] and "頁8" in page.inner_text(":target")


@pytest.mark.parametrize("call", ["repeats --min-length 20", "templates", "strip --min-length 20"])
def test_a_document_has_just_its_copied_part_marked(call, pages, reported):
    page = reported(*call.split(), pages, "--id", "id")
    assert set(texts(page, "mark")) == {FOOTER}
    whole = pq.read_table(pages)["text"].to_pylist()
    assert set(texts(page, ".passage p:has(mark)")) <= set(whole)
    assert "Noto Sans CJK JP" in page.evaluate(
        "getComputedStyle(document.querySelector('mark')).fontFamily"
    )


def test_marks_follow_words_whatever_their_spacing(table, reported):
    rows = table({"text": ["one a  b\tc d two", "three a b\nc   d four"]})
    for job in ("repeats", "strip"):
        page = reported(job, rows, "--unit", "word", "--min-length", 4)
        assert {" ".join(text.split()) for text in texts(page, "mark")} == {"a b c d"}


@pytest.mark.parametrize(
    "job, engine",
    [
        ("spectrum", "beam"),
        ("strip --min-length 20", "beam"),
        ("strip --min-length 20", "spark"),
        ("complexity --threshold 6", "beam"),
    ],
    indirect=["engine"],
)
def test_a_plan_takes_the_same_exhibits_on_every_engine(job, engine, pages, reported, motherlode):
    call = *job.split(), pages, "--id", "id", "--shards", 2, "--json"
    local = reported(*call).inner_html("main")
    page = reported(*call, "--engine", engine)
    assert page.inner_html("main") == local and page.locator(".passage").count()
    assert page.outcome.rows == motherlode(*call).rows


def test_flagged_documents_are_plain_where_others_predict_them(pages, reported):
    page = reported("complexity", pages, "--id", "id", "--threshold", 7, "--json")
    assert sum(row["flagged"] for row in page.outcome.rows) == 12
    assert page.inner_text("h1").startswith("12 of 20 documents (60%) look mass-produced")
    assert texts(page, ".legend li") == ["flagged", "threshold, 7"]
    first = page.locator(".passage p").first
    costly = "".join(texts(first, ".s3, .s4"))
    assert first.inner_text().endswith(FOOTER)
    assert len(costly) > 35 and len(set(costly) & set(FOOTER)) < 4


@pytest.mark.parametrize("estimate", ["overlapping", "characters", "novelty"])
@pytest.mark.parametrize("unit", ["char", "word"])
def test_the_costs_of_a_documents_units_add_up_to_its_score(estimate, unit, table, tmp_path):
    from motherlode.pipelines import complexity
    from motherlode.pipelines.runs.run import Run

    chance = random.Random(2)
    written = [" ".join(chance.choices(["é", "ab", "猫", "b"], k=n)) for n in range(12)]
    options = complexity.options(estimate=estimate, unit=unit, report=tmp_path / "r.html")
    with Run({"text": written}, options, job="complexity") as run:
        complexity.answer(run)
    assert len(run.evidence.exhibits) > 3
    for row in run.evidence.exhibits.to_pylist():
        assert " "[: unit == "word"].join(row["costs"]["units"]) == written[row["id"]]
        assert np.mean(row["costs"]["costs"]) == pytest.approx(row["complexity"])


def test_a_peculiar_phrase_is_shown_in_context(table, reported):
    essays = table(
        {"text": [f"so we discuss  about item{n} now" for n in range(12)] + ["x y z"] * 50}
    )
    edited = table({"text": ["discuss it", "talk about it"] * 50}, "edited.parquet")
    page = reported("peculiar", essays, "--background", edited, "--unit", "word")
    assert page.inner_text("h1").startswith("discuss about is the most peculiar")
    assert texts(page, "#phrase-1 p") == [f"so we discuss about item{n} now" for n in range(2)]
    assert texts(page, "#phrase-1 mark") == ["discuss about"] * 2
    assert texts(page, "h2")[:3] == ["Target against background", "In context", "Lengths"]


def test_a_pair_has_its_pattern_marked_in_both_texts(table, reported):
    poems = ["はるすぎて なつきにけらし しろたへの", "しろたへの\u3000なつのきて"]
    page = reported("similar", table({"text": poems}), "--phrases", " ")
    left, right = (texts(each, "mark") for each in page.locator(".passage").all())
    assert (left, right) == (["なつき", "しろたへの"], ["しろたへの", "なつ", "き"])


@pytest.mark.parametrize(
    "unit, phrases", [("char", None), ("char", "/"), ("word", None), ("word", "/")]
)
def test_the_marks_of_any_pair_spell_its_pattern(unit, phrases):
    from motherlode.pipelines import similar
    from motherlode.pipelines.reports.pictures.phrases import pattern_spans

    chance, joiner = random.Random(3), " " * (unit == "word")
    signs = ["a", "b", "c", "*", "\\", "/", *["ab"] * bool(joiner)]
    written = [joiner.join(chance.choices(signs, k=9)) for _ in range(25)]
    for row in similar({"text": written}, unit=unit, phrases=phrases).to_pylist():
        shared = re.sub(r"\\(.)|\*", lambda sign: sign[1] or "", row["pattern"])
        for text in (written[row["left"]], written[row["right"]]):
            spans = pattern_spans(text, row["pattern"], phrases, joiner)
            marks = "".join(text[start:stop] for start, stop in spans)
            ignored = Counter(dict.fromkeys([" ", phrases], 99))
            assert Counter(marks) - ignored == Counter(shared) - ignored, (text, row["pattern"])


def test_accuracy_and_the_tree_are_those_of_the_classifier(table, reported, tmp_path):
    degrees = np.arange(3000) * 7 % 45
    is_hot = (degrees > 20) ^ (np.arange(3000) % 19 == 0)
    rows = table({"degrees": degrees, "feels": np.where(is_hot, "暑い", "寒い")})
    page = reported("classify", rows, "--label", "feels", "--save", tmp_path / "model", "--json")
    right = Counter(row["label"] for row in page.outcome.rows if row["label"] == row["prediction"])
    assert f"predicts {right.total() / 30:.3g}% of 3,000 labels" in page.inner_text("h1")
    assert bars(page, "Class by class")["寒い"] == f"{100 * right['寒い'] / (~is_hot).sum():.3g}%"
    tree = texts(page, ".outline ul .node")
    assert [line.partition(",")[0] for line in tree] == [
        "degrees <= 20 → 寒い",
        "degrees > 20 → 暑い",
    ]
    assert texts(reported("show", tmp_path / "model"), ".outline ul .node") == tree


def test_clusters_are_drawn_among_their_records_in_the_columns_that_part_them(table, reported):
    chance, sides = np.random.default_rng(0), np.arange(4000) % 4 == 0
    noise, x, y = chance.normal(size=(3, 4000))
    page = reported(
        "cluster",
        table({"noise": noise, "x": x + 30 * sides, "y": y - 30 * sides}),
        "--clusters",
        2,
    )
    assert page.inner_text("h1") == "The records form 2 clusters; the largest holds 75% of them."
    assert texts(page, ".axis bdi") == ["y", "x"]
    drawn = [dots(page, f"path[style*='--c{n}'][style*=opacity]") for n in range(2)]
    assert len(drawn[0]) + len(drawn[1]) == 2500 and len(drawn[1]) == pytest.approx(625, abs=50)
    assert (drawn[0].max(axis=0) < drawn[1].min(axis=0)).all()


def test_an_outlier_is_marked_on_its_series_though_rows_were_left_out(saved, reported, tmp_path):
    values = [f"{value:.3f},1" for value in np.random.default_rng(0).normal(50, 1, 3000)]
    values[10:13], values[2003] = ["oops,1", "7,0", "1,2,3"], "90,1"
    rows = saved("load.csv", "\n".join(["load,on", *values]))
    options = "--columns", "load", "--where", "on=1", "--top", 1, "--bad-records", tmp_path / "bad"
    page = reported("outliers", rows, *options)
    assert page.inner_text("h1").startswith("The oddest record is row 2,000, for its load")
    series = page.locator("section").first
    (mark,), band = dots(series, "path[style*=alert]"), dots(series, "path[style*=opacity]")
    assert mark == pytest.approx(band[band[:, 1].argmin()], abs=2)
    assert len((tmp_path / "bad").read_text().splitlines()) == 2


def test_a_burst_is_marked_where_its_keys_series_peaks(table, reported, tmp_path):
    seconds = np.concatenate([np.arange(6000), np.full(90, 4500), np.full(300, 1000)])
    hosts = ["a"] * 6090 + ["b"] * 300
    rows = table({"time": pa.array(seconds + 1_713_484_800, pa.timestamp("s")), "host": hosts})
    options = "--by", "host", "--sizes", 1, "--threshold", 50, "--save", tmp_path / "s"
    page = reported("bursts", rows, *options)
    assert page.inner_text("h1") == (
        "The strongest burst starts at 19 Apr 2024 00:16:40 UTC, with 300 against a threshold of 50, "
        "for host = b."
    )
    series = page.locator("section", has_text="host = a")
    path = series.locator(".wide path[style*='--c0']").get_attribute("d")
    tops = np.array(re.findall(r"L([\d.]+) ([\d.]+)", path), float)
    assert dots(series, "path[style*=alert]")[0, 0] == pytest.approx(
        tops[tops[:, 1].argmin(), 0], abs=3
    )
    assert "80" in texts(series, ".wide text") and "300" not in texts(series, ".wide text")
    assert "a summary does not hold them" in reported("show", tmp_path / "s").inner_text("main")


def test_streams_that_move_together_are_laid_over_each_other(table, reported):
    walks = np.random.default_rng(0).normal(size=(2, 1000)).cumsum(axis=1)
    page = reported("correlate", table({"a": walks[0], "b": walks[1], "c": 5 * walks[0] + 99}))
    assert page.inner_text("h1") == "a and c move together most closely, at 1.000."
    left, right = (dots(page, f"path[style*='--c{n}']") for n in range(2))
    assert len(left) > 100 and left == pytest.approx(right, abs=0.2)


def test_a_monitor_shows_who_was_on_top_when(table, reported):
    rows = table({"page": ["old"] * 100 + ["new"] * 300, "site": [1, 2] * 200})
    page = reported("monitor", rows, "--site", "site", "--top", 1)
    assert page.inner_text("h1").startswith("page = new ends on top")
    assert bars(page, "top at the end") == {"new": "300"}
    lanes = {
        name: dots(page, f"path[style*='--c{n}']")[:, 0]
        for n, name in enumerate(texts(page, ".legend li"))
    }
    assert lanes["old"].max() < lanes["new"].min()
    assert np.ptp(lanes["old"]) == pytest.approx(np.ptp(lanes["new"]), rel=0.05)


def test_a_document_past_what_is_read_again_is_not_quoted(pages, reported, monkeypatch):
    monkeypatch.setattr(documents, "_pieces", lambda *_: iter(()))
    assert "No document is quoted" in reported("repeats", pages, "--min-length", 20).inner_text(
        "main"
    )
    assert texts(reported("templates", pages), "mark") == [FOOTER]


def test_a_job_without_a_picture_of_its_own_gets_the_general_one(table, reported, monkeypatch):
    monkeypatch.delitem(gallery.PICTURES, "frequent")
    page = reported("frequent", table({"x": list("aab")}))
    assert page.inner_text("h1").startswith("3 records: 2 items")
    assert bars(page, "By estimate") == {"a": "2", "b": "1"}


def test_a_picture_that_fails_costs_neither_the_answer_nor_the_page(tmp_path, monkeypatch, caplog):
    monkeypatch.setitem(gallery.PICTURES, "frequent", lambda result: 1 / 0)
    assert len(frequent({"x": list("aab")}, report=tmp_path / "r.html")) == 2
    assert "no picture (ZeroDivisionError" in caplog.text
    assert "The result" in (tmp_path / "r.html").read_text()


def test_a_plot_is_readable_on_a_phone_and_in_the_dark(pages, reported):
    page = reported("spectrum", pages)

    def lightness(selector, paint):
        colour = page.eval_on_selector(selector, f"e => getComputedStyle(e).{paint}")
        return np.mean([int(part) for part in re.findall(r"\d+", colour)[:3]]) / 255

    for scheme, sign in (("light", 1), ("dark", -1)):
        page.emulate_media(color_scheme=scheme)
        paper = lightness("section", "backgroundColor")
        for ink in (("h2", "color"), ("svg text", "fill"), ("svg a path[style*=alert]", "stroke")):
            assert sign * (paper - lightness(*ink)) > 0.45
    for width in (320, 600, 660, 1400):
        page.set_viewport_size({"width": width, "height": 700})
        (plot,) = page.locator("svg:visible").all()
        assert plot.bounding_box()["width"] < width
        assert 10 <= plot.locator("text").first.bounding_box()["height"] <= 22


def test_lone_nodes_are_drawn_only_where_no_pattern_has_an_edge(reported, saved):
    path = saved("a.xml", "<r>" + "<a><b/></a>" * 9 + "</r>")
    for size, drawn in (("2", 1), ("1", 2)):  # the edge from a to b, or else both nodes
        page = reported("trees", path, "--support", "0.3", "--max-size", size)
        assert page.locator("section").first.inner_text().count("9 times") == drawn
