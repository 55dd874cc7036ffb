"""Every job on data that tries to run: in a page, a terminal and a spreadsheet."""

import csv
import json
import random
import re
import shlex
import unicodedata

import pytest

from motherlode import pipelines

MARKUP = "<img/src=x/onerror=alert(1)>"
# Each starts like a formula, and holds markup and controls: ESC, BEL, CSI and a direction override.
VALUES = [
    f"{sign}{MARKUP}\x1b]0;t\x07\x9b2J\u202e{rest}"
    for sign, rest in zip(
        "=+-@", ["</style>", "\"'</svg>", "$\\frac{$[red]", "{{7*7}}\u2069"], strict=True
    )
]
ITEM, NUMBER = "=<b>\x1b[1mitem", "@<i>\x9bn"  # names of columns

WINDOWS = "--window 5m --time at"
CALLS = [
    "frequent {events} --item {item}",
    "frequent {events} --item {item} --by site " + WINDOWS,
    "profile {events}",
    "profile {events} --item {item} --by site",
    "profile {events} --item {item} " + WINDOWS,
    "overlap {events} {events} --item {item} --top 3",
    "trends {events} --item {item} " + WINDOWS,
    "itemsets {events} --item {item},site",
    "rules {events} --item {item},site --confidence 0.1",
    "rules {events} --item {item},site --confidence 0.1 " + WINDOWS,
    "episodes {events} --item {item} --time at --within 5s --max-size 2",
    "trees {trees} --values",
    "show {summary}",
    "merge {summary}",
    "repeats {texts} --id id",
    "spectrum {texts} --id id",
    "templates {texts} --id id",
    "strip {texts} --id id --min-length 50",
    "ngrams {texts} --unit word --n 1",
    "complexity {texts} --id id --threshold 2 --explain",
    "peculiar {texts} --background {background} --unit word --theta-background 1.1",
    "surprise {texts} --unit word --min-z 3",
    "similar {texts} --id id --top 5",
    "classify {events} --label {item} --columns site,{number}",
    "cluster {events} --columns {number},twin",
    "cluster {events} --columns {number} --by site --assign --keep {item}",
    "outliers {events} --columns {number},site --keep {item}",
    "traffic {events} --time at --host {item} --service site --source site --status site",
    "bursts {events} --value {number} --by site --sizes 1,2",
    "correlate {events} --columns {number},twin",
    "monitor {events} --item {item} --site site --top 2",
]
OUR_TAGS = (
    "html head meta title style body header main footer section article h1 h2 h3 p b bdi div span "
    "small i mark pre ol ul li figure figcaption table tbody tr th td svg g a path text"
)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, chance = tmp_path_factory.mktemp("hostile"), random.Random(0)

    def saved(name, rows):
        (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return folder / name

    def words(count):
        return " ".join(f"w{chance.randrange(500)}" for _ in range(count))

    events = [
        {
            "at": f"2024-04-19T08:{n // 60:02}:{n % 60:02}",
            ITEM: chance.choice(VALUES[: 2 + n // 400]),
            "site": chance.choice(VALUES[:2]),
            NUMBER: (level := chance.gauss(10, 1) + 40 * (n == 1100)),
            "twin": level + chance.gauss(0, 0.1),
        }
        for n in range(1200)
    ]
    texts = [
        {"id": VALUES[n % 4] + str(n), "text": f"{' '.join(VALUES)} {words(8)}", ITEM: VALUES[0]}
        for n in range(30)
    ]
    background = [{"text": f"{each} {each}"} for each in VALUES * 10]
    paths = {
        "events": saved("events.jsonl", events),
        "texts": saved("texts.jsonl", texts),
        "background": saved("background.jsonl", background),
        "trees": saved("trees.jsonl", [{VALUES[0]: {VALUES[1]: VALUES[2]}}] * 5),
        "summary": folder / f"{VALUES[0].replace('/', '')[:40]}.summary",
    }
    pipelines.frequent(paths["events"], item=ITEM, save=paths["summary"])
    return paths | {"item": ITEM, "number": NUMBER}


@pytest.fixture(params=CALLS)
def call(request, inputs):
    return [word.format(**inputs) for word in shlex.split(request.param)]


def controls(text):
    return {sign for sign in text if unicodedata.category(sign) in ("Cc", "Cf")} - {"\n"}


def formulas(path, delimiter=","):
    with open(path, newline="", encoding="utf-8") as file:
        cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
    assert len(cells) > 3
    return [cell for cell in cells if re.match(r"\s*[-=+@]|[\t\r]", cell) and not _is_number(cell)]


def _is_number(cell):
    return re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", cell)


def test_every_job_is_tried():
    assert {call.split()[0] for call in CALLS} == {job.name for job in pipelines.JOBS}


def test_data_stays_text_in_the_page_and_in_the_terminal(call, reported):
    page = reported(*call)
    assert not controls(page.outcome.out + page.outcome.err + page.html)
    assert set(page.evaluate("[...document.querySelectorAll('*')].map(e => e.localName)")) <= set(
        OUR_TAGS.split()
    )
    names = page.evaluate("[...document.querySelectorAll('*')].flatMap(e => e.getAttributeNames())")
    assert not [name for name in names if name.startswith("on") or name == "src"]
    assert page.evaluate(
        "[...document.querySelectorAll('a')].every(a => document.querySelector(a.href.baseVal))"
    )
    assert re.search(r"<img/src|<b>\\x1b|<i>\\x9b", page.inner_text("main"))
    assert page.locator("section").count() > 1 and page.inner_text("h1").endswith(".")
    assert page.inner_text("footer pre").startswith(f"motherlode {call[0]} ")
    page.set_viewport_size({"width": 320, "height": 600})
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert page.evaluate(
        "[...document.querySelectorAll('section')].every(e => e.scrollWidth <= e.clientWidth)"
    )


def test_no_cell_runs_as_a_formula_and_json_holds_no_control(call, motherlode, tmp_path):
    outcome = motherlode(*call, "--json", "--output", tmp_path / "rows.csv")
    assert outcome.rows and not formulas(tmp_path / "rows.csv")
    assert not controls(outcome.out + outcome.err) - {"\u202e", "\u2069"}


@pytest.mark.parametrize("name, delimiter", [("posts.csv", ","), ("posts.tsv", "\t")])
def test_a_mirrored_table_has_no_formula_even_where_a_cut_bares_one(name, delimiter, tmp_path):
    copied = "the same opening words, again and again, "
    with open(tmp_path / name, "w", newline="", encoding="utf-8") as file:
        rows = [["text", "=sum"], [copied + "x", "@a"], [copied + "=1+1", "-b"]]
        csv.writer(file, delimiter=delimiter).writerows(rows)
    pipelines.strip(tmp_path / name, text="text", min_length=20, output=f"{tmp_path}/clean/")
    assert "'=1+1" in (tmp_path / "clean" / name).read_text()
    assert not formulas(tmp_path / "clean" / name, delimiter)


def test_a_refusal_that_quotes_the_data_holds_no_control(inputs, motherlode):
    for options in (["--item", "absent"], ["--item", "site", "--weight", ITEM]):
        refusal = motherlode("frequent", inputs["events"], *options).refusal
        assert r"\x1b" in refusal and not controls(refusal)


def test_the_page_would_run_nothing_even_if_markup_got_in(inputs, reported, tmp_path):
    page = reported("frequent", inputs["events"], "--item", "site")
    script = "<script>document.title = 'ran'</script><img src='other.png'>"
    (tmp_path / "altered.html").write_text(page.html.replace("</main>", f"{script}</main>"))
    page.goto((tmp_path / "altered.html").as_uri())
    assert page.title() != "ran"
    assert sum("Content Security Policy" in event for event in page.events) == 2
