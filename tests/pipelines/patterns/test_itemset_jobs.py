import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from motherlode import pipelines
from motherlode.sketches import FrequentItemsets, InputError
from tests.pattern_reference import (
    check_promise,
    exact_counts,
    frequent,
    itemset_counts,
    random_baskets,
)

SHOP = [["whole milk", "tea"], ["tea", "jam, red"], ["tea"], ["whole milk", "jam, red", "tea"]]
SPREADSHEET = (
    "\ufeffwhole milk;tea;\r\n\r\ntea;jam, red;\r\n;;\r\ntea;;\r\nwhole milk;jam, red;tea\r\n"
)
SPACED = '"whole milk"  tea\ntea "jam, red"\n tea\n"whole milk"\t"jam, red" tea \n'
BOUGHT = [f'{order},"{item}"\n' for order, basket in enumerate(SHOP) for item in basket]


def lines(baskets):
    return "".join(" ".join(map(str, basket)) + " \n" for basket in baskets)


def as_text(baskets):
    return [list(map(str, basket)) for basket in baskets if basket]


def test_each_engine_counts_exactly_though_the_shards_differ(engine, saved):
    """In so little memory the input is swept several times, and the first pass leaves doubts."""
    baskets = as_text(random_baskets(1, 90_000))
    files = [saved(f"{n}.dat", lines(baskets[n : n + 5000])) for n in range(0, len(baskets), 5000)]
    counts, options = itemset_counts(baskets), {"support": 0.02, "memory": "1MB"}
    if engine == "local":
        once = pipelines.itemsets(files, workers=2, **options)
        found = check_promise(once, counts, 0.02, len(baskets))
        assert any(lower < upper for lower, upper in found.values())
    rows = pipelines.itemsets(files, exact=True, engine=engine, **options)
    assert exact_counts(rows) == frequent(counts, 0.02, len(baskets))


def test_sorted_baskets_that_explode_in_one_shard_are_shuffled(engine, saved):
    path = saved("sorted.dat", lines([range(100, 140)] * 500))
    with pytest.raises(InputError, match="too many itemsets"):
        FrequentItemsets(0.3, memory=10**6).update([list(range(40))] * 500)
    files = [path, saved("rest.dat", lines([[1, 2], [3]] * 2000))]
    rows = pipelines.itemsets(files, support=0.3, memory="1MB", engine=engine)
    assert exact_counts(rows).keys() == {("1",), ("2",), ("3",), ("1", "2")}


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("a.csv", 'whole milk,tea\ntea,"jam, red"\ntea\nwhole milk ,"jam, red" , tea,tea', ""),
        (
            "a.csv",
            SPREADSHEET,
            "",
        ),
        (
            "a.txt",
            "whole milk\ttea\ntea\tjam, red\ntea\nwhole milk\tjam, red\ttea\n",
            "--delimiter tab",
        ),
        (
            "a.dat",
            SPACED,
            "--delimiter space",
        ),
        ("a.jsonl", "".join(json.dumps(basket) + "\n" for basket in SHOP), ""),
        ("a.jsonl", "".join(json.dumps({"id": 1, "cart": [*b, None]}) + "\n" for b in SHOP), ""),
        (
            "a.csv",
            "id,cart\n" + "".join(f'1,"{"|".join(b)}"\n' for b in SHOP),
            "--item cart --separator |",
        ),
        (
            "a.csv",
            "order,product\n" + "".join(sorted(BOUGHT, key=lambda row: row[2:])),
            "--basket order --item product",
        ),
    ],
)
def test_baskets_are_read_as_people_save_them(motherlode, saved, cuts, name, text, options):
    found = motherlode("itemsets", saved(name, text), "--json", *options.split()).rows
    assert exact_counts(found) == itemset_counts(SHOP)


@pytest.mark.parametrize("above", ["Till 4\n", "Baskets, May\n\n", "Shop: Ost\nDay: 2024-05-01\n"])
def test_words_above_baskets_of_numbers_are_a_title(motherlode, saved, above):
    baskets = as_text([[1, 2], [2], [2, 3, 4]] * 4)
    outcome = motherlode("itemsets", saved("a.dat", above + lines(baskets)), "--json")
    assert exact_counts(outcome.rows) == itemset_counts(baskets) and "passed over" in outcome.err


def test_a_lone_first_item_may_be_a_title_unless_such_baskets_are_usual(motherlode, saved):
    path = saved("a.csv", "May sales\n" + "tea,jam\ntea\njam,tea,milk\n" * 50)
    assert "line 1 may be a title or a basket" in motherlode("itemsets", path).refusal
    assert "151 records" in motherlode("itemsets", path, "--format", "baskets").err
    tail = saved("b.csv", path.read_text() + "rum\ngin\nale\n")
    assert "154 records" in motherlode("itemsets", tail).err


@pytest.mark.parametrize(
    "above",
    [
        "sep=,\n",
        "# Exported today\n# by a till\n",
        "May report,,\n,,\n",
        "Sales\nDay,2024-05-01\n\n",
    ],
)
def test_what_stands_above_the_baskets_is_passed_over_with_a_note(motherlode, saved, above):
    text = "".join(",".join(f'" {item} "' for item in basket) + "\n" for basket in SHOP * 3)
    outcome = motherlode("itemsets", saved("a.csv", above + text), "--json")
    assert exact_counts(outcome.rows) == itemset_counts(SHOP * 3) and "passed over" in outcome.err


def test_long_lines_and_items_are_split_where_python_splits_them(saved):
    baskets = [[f"{n}é" * (n * row % 41) for n in range(row % 9)] for row in range(200)]
    rows = pipelines.itemsets(saved("a.dat", lines(baskets)), support=0.001, max_size=1)
    split = [line.split() for line in lines(baskets).splitlines()]
    assert exact_counts(rows) == {s: n for s, n in itemset_counts(split).items() if len(s) == 1}


def test_a_table_gives_its_cells_and_a_list_column_its_values(motherlode, saved, tmp_path):
    table = saved("t.csv", "colour,size\nred,S\nred,\nred,S\n")
    expected = {("colour=red",): 3, ("size=S",): 2, ("colour=red", "size=S"): 2}
    for options in ([], ["--item", "colour,size"]):
        assert exact_counts(motherlode("itemsets", table, "--json", *options).rows) == expected
    pq.write_table(
        pa.table({"id": [1, 2, 3], "cart": [[10, 9], [9, 10], None]}), tmp_path / "t.parquet"
    )
    outcome = motherlode("itemsets", tmp_path / "t.parquet", "--json")
    assert exact_counts(outcome.rows) == {(9,): 2, (10,): 2, (9, 10): 2}
    assert "1 record with a null item left out" in outcome.err


def test_each_key_gets_its_own_itemsets():
    table = {"shop": ["a", "b", "a"], "cart": [[1, 2], [3], [1]]}
    rows = pipelines.itemsets(table, by="shop", support=1, exact=True)
    assert rows.select(["shop", "items"]).to_pydict() == {"shop": ["a", "b"], "items": [[1], [3]]}


def test_a_row_without_a_basket_is_left_out_with_a_note(motherlode, saved):
    path = saved("a.csv", "shop,order,product\ns,1,a\ns,,z\ns,1,b\ns,,y\n")
    outcome = motherlode("itemsets", path, "--basket", "order", "--by", "shop", "--json")
    assert (
        exact_counts(outcome.rows) == itemset_counts(["ab"])
        and "2 records with a null" in outcome.err
    )


def test_a_least_count_keeps_a_lone_large_basket_from_exploding():
    table = {"shop": ["a", "a", "b"], "cart": [[1], [1], list(range(60))]}
    rows = pipelines.itemsets(table, by="shop").select(["items", "upper"])
    assert rows.to_pydict() == {"items": [[1], None], "upper": [2, 1]}
    assert exact_counts(pipelines.itemsets(table, by="shop", min_count=2)) == {(1,): 2}


def test_saved_days_merge(motherlode, saved, tmp_path):
    days = [as_text(random_baskets(seed)) for seed in range(2)]
    for n, day in enumerate(days):
        pipelines.itemsets(
            saved(f"{n}.dat", lines(day)), exact=True, save=tmp_path / f"{n}.summary"
        )
    both = days[0] + days[1]
    rows = motherlode("merge", tmp_path / "*.summary", "--json").rows
    assert exact_counts(rows) == frequent(itemset_counts(both), 0.01, len(both))


def test_bad_baskets_name_their_line(motherlode, saved, cuts):
    assert (
        "a.csv, line 3: a quoted item"
        in motherlode("rules", saved("a.csv", 'a,b\nc\n"d,e\n')).refusal
    )
    assert (
        "line 2: the line is not one whole"
        in motherlode("rules", saved("a.jsonl", '[1]\n["a\n')).refusal
    )
    assert motherlode("rules", saved("empty.dat", ""), "--json").rows == []


@pytest.mark.parametrize(
    ("name", "support", "count"),
    [("retail", 0.001, 7589), ("chess", 0.8, 8227), ("mushroom", 0.2, 53583)],
)
def test_the_published_numbers_of_itemsets(real_data, name, support, count):
    rows = pipelines.itemsets(real_data / f"baskets/{name}.dat.gz", support=support, exact=True)
    assert len(rows) == count and rows["lower"] == rows["upper"]


def test_closed_itemsets_are_found_among_more_frequent_ones_than_memory_holds(real_data):
    """pyfim finds one closed set fewer: it leaves out the item that is in every basket."""
    path = real_data / "baskets/mushroom.dat.gz"
    assert len(pipelines.itemsets(path, support=0.01, closed=True)) == 51_640
    assert len(pipelines.itemsets(path, support=0.01, maximal=True)) == 6_768


def test_groceries_give_readable_rules(motherlode, real_data):
    outcome = motherlode("rules", real_data / "baskets/groceries.csv.gz")
    assert " ".join(outcome.out.splitlines()[2].split()).startswith(
        "citrus fruit, root vegetables other vegetables 0.0103711 0.586 3.03"
    )
    assert "15 rules" in outcome.err


def test_windows_and_forgetting_follow_a_change_and_the_basic_model_lags(engine, saved):
    path = saved("a.dat", lines([[1, 2]] * 600 + [[2, 3]] * 400))

    def pairs(**options):
        rows = pipelines.itemsets(path, support=0.5, **options).to_pylist()
        return [(row.get("window_start"), *row["items"]) for row in rows if row["items"][1:]]

    assert pairs(window=500, engine=engine) == [(0, "1", "2"), (500, "2", "3")]
    assert pairs(half_life=100, engine=engine) == [(None, "2", "3")]
    assert pairs() == [(None, "1", "2")]


def test_a_state_goes_on_with_what_is_new(saved, tmp_path):
    for text, count in [("a b\n" * 3, 3), ("a b\n" * 5, 5)]:
        rows = pipelines.rules(saved("a.dat", text), state=tmp_path / "state")
        assert rows["count"].to_pylist() == [count] * 2


def test_a_table_is_never_silently_taken_for_baskets(motherlode, saved):
    doubtful = saved("a.csv", "sex,smoker\nM,smoker\nF,non-smoker\nM,smoker\n")
    assert "may be a header or a basket" in motherlode("itemsets", doubtful).refusal
    assert ("2022=1", "name=x") in exact_counts(
        pipelines.itemsets(saved("b.csv", "name,2022\nx,1\n"))
    )
    assert (
        "line 3: the row has 2"
        in motherlode("itemsets", saved("b.csv", "n,a,b\nx,1,2\nx,1\nx,3,4\n")).refusal
    )
    files = {"0.csv": "", "1.csv": "a,b\n", "2.csv": "a,b\nx,y\nx,z\n"}
    (folder,) = {saved(f"days/{name}", text).parent for name, text in files.items()}
    assert exact_counts(pipelines.itemsets(folder, support=1)) == {("a=x",): 2}
    assert "was read as a basket" in motherlode("itemsets", saved("c.csv", "a,b\nb,a,c\n")).err


def test_one_separator_serves_all_files_and_those_given_apply(saved):
    saved("d/a.txt", "whole milk,soda\nwhole milk,tea\n")
    folder = saved("d/b.txt", "whole milk\n" * 4).parent
    assert exact_counts(pipelines.itemsets(folder, support=0.5)) == {("whole milk",): 6}
    assert exact_counts(pipelines.itemsets(saved("a.csv", "1 2\n1\n"))) == itemset_counts(
        ["12", "1"]
    )
    assert len(pipelines.itemsets(saved("a.txt", "whole milk、パン\n"), separator="、")) == 3
    assert exact_counts(pipelines.itemsets(saved("a.dat", "a NA\n"), null="NA")) == {("a",): 1}


def test_a_window_with_too_many_itemsets_is_named_and_the_others_are_kept(motherlode, saved):
    outcome = motherlode(
        "rules", saved("a.dat", lines([[1, 2]] * 9 + [range(60)])), "--window", 9, "--json"
    )
    assert [row["consequent"] for row in outcome.rows] == [["2"], ["1"], None]
    assert "window_start 9 has too many itemsets in its 1 record" in outcome.err


def test_what_cannot_be_baskets_is_refused_by_its_cause(motherlode, saved):
    assert (
        "one JSON document" in motherlode("itemsets", saved("a.json", '[["a","b"],["a"]]')).refusal
    )
    assert (
        "holds lists"
        in motherlode("itemsets", saved("a.csv", "a,b\nb\n"), "--where", "items~a").refusal
    )


def test_a_large_key_with_too_many_itemsets_is_not_told_of_min_count(motherlode, saved):
    path = saved("a.jsonl", (json.dumps({"k": "x", "cart": list(range(30))}) + "\n") * 500)
    outcome = motherlode("itemsets", path, "--by", "k", "--memory", "10MB")
    assert "try a higher --support or a lower --max-size" in outcome.err


@pytest.mark.parametrize("method", ["carma", "lossy"])
def test_too_many_rules_are_refused_though_their_itemsets_fit(method):
    with pytest.raises(InputError, match="too many rules"):
        pipelines.rules({"c": [list("abcdefghij")] * 50}, memory="1MB", method=method)
