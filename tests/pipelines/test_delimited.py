import bz2
import csv
import gzip
import io

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motherlode.pipelines import cluster, frequent, outliers, profile
from motherlode.pipelines.readers import spans
from motherlode.pipelines.readers.text import delimited_scan as scanner
from motherlode.sketches import InputError, buffers
from tests.pipelines.reading import read, read_past_faults

CLEAN = "host,code,note\nalpha,007,fine\nbeta,2,\nalpha,3,é\n"
ROWS = [("alpha", "007", "fine"), ("beta", "2", ""), ("alpha", "3", "é")]
COLUMNS = ["host", "code", "note"]
CELL = st.text(alphabet='ab,;" \r\né\0', max_size=6)


@given(
    st.lists(st.tuples(CELL, CELL, CELL).filter(any), max_size=25),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(",;\t"),
    st.booleans(),
)
def test_what_the_csv_module_writes_is_read_back(
    saved, cuts, rows, quoting, line_end, delimiter, is_closed
):
    written = io.StringIO()
    csv.writer(written, delimiter=delimiter, quoting=quoting, lineterminator=line_end).writerows(
        [COLUMNS, *rows]
    )
    if (
        quoting == csv.QUOTE_MINIMAL
        and line_end != "\r\n"
        and set("\r\n") & set(str.join("", sum(rows, ())))
    ):
        return  # some Python versions quote only the characters of their own line end
    rows = [
        row
        for row in rows
        if delimiter != "\t" or quoting == csv.QUOTE_ALL or "".join(row).strip(" ")
    ]
    path = saved("t.csv", written.getvalue().removesuffix("" if is_closed else line_end))
    assert read(path, COLUMNS) == rows
    assert read(path, ["note", "host"]) == [(row[2], row[0]) for row in rows]


@given(st.text(alphabet='ab,"\n\r ', max_size=120))
def test_broken_text_reads_the_same_however_it_is_cut(saved, monkeypatch, body):
    path = saved("t.csv", "x,y\n" + body)
    whole = read_past_faults(path, ["x", "y"], delimiter=",")
    with monkeypatch.context() as patch:
        patch.setattr("motherlode.pipelines.readers.text.stream.CHUNK_BYTES", 5)
        patch.setattr("motherlode.pipelines.readers.source._SMALLEST_SPLIT", 11)
        assert read_past_faults(path, ["x", "y"], delimiter=",") == whole


@pytest.mark.parametrize("delimiter", ",\t")
def test_the_quick_scan_of_usual_records_agrees_with_the_careful_one(delimiter):
    random = np.random.default_rng(0)
    pieces = ["", '""', '"', "\r", "\n", '"a""b"', '"a"b', 'a"', '"\n"', f'"{delimiter}"']
    pieces += [form.format("x" * n) for n in range(70) for form in ("{}", '"{}"')]
    rows = random.choice(pieces, (20_000, 3), p=np.repeat([0.02, 0.8 / 140], [10, 140]))
    body = "".join(delimiter.join(row) + random.choice(["\n", "\r\n"]) for row in rows).encode()

    def scanned(is_careful):  # skipping spaces, of which there are none, rules out the quick scan
        dialect = scanner.Dialect(ord(delimiter), 3, True, delimiter == "\t", is_careful)
        wanted = scanner.Wanted(np.arange(3), np.arange(3), np.empty(75, np.int32))
        found, header = spans.new_spans(3, 4 * len(rows)), buffers.view(b"")
        count = scanner.scan(spans.padded(body), 0, len(body), dialect, header, wanted, found)
        good = np.flatnonzero(found.faults[:count] == 0)
        assert 5000 < len(good) < count
        return (
            found.records[:count],
            found.faults[:count],
            found.starts[:, good],
            found.ends[:, good],
        )

    assert all(map(np.array_equal, scanned(False), scanned(True)))


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n").replace("beta", " \t\nbeta"),
        CLEAN.replace("beta", ",,\nbeta"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", "),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Monthly report\n\n" + CLEAN,
        "Monthly report,,\nExported,2024,\n,,\n" + CLEAN,
        "# made by a script, today\n" + CLEAN,
        CLEAN.replace("host,code", " HOST ,Code"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("beta", "host,code,note\nbeta"),
    ],
    ids=repr,
)
def test_a_file_as_people_save_it_gives_the_clean_rows(saved, cuts, content):
    assert read(saved("t.csv", content), COLUMNS) == ROWS


def test_a_single_column_is_not_split_at_signs_in_its_values(saved):
    assert read(saved("t.csv", "agent\na;b\nc;d\ne;f\n"), ["agent"]) == [
        ("a;b",),
        ("c;d",),
        ("e;f",),
    ]


def test_a_value_is_never_mistaken_for_the_header(saved):
    with pytest.raises(InputError, match='no column "beta"'):
        read(saved("t.csv", CLEAN), ["beta"])


def test_names_delimiter_and_null_describe_a_bare_file(saved):
    path = saved("t.dat", "\ufeffa NA\nb 2\n")
    assert read(path, ["y", "x"], names="x,y", delimiter=" ", null="NA") == [
        (None, "a"),
        ("2", "b"),
    ]


def test_a_tsv_may_hold_stray_quotes(saved, cuts):
    path = saved("t.tsv", 'x\ty\n"a" b\t5" disk\n"c\td"\te\n"open\tf\n')
    assert read(path) == [('"a" b', '5" disk'), ("c\td", "e"), ('"open', "f")]


def test_two_stray_quotes_in_a_tsv_swallow_no_rows(saved, cuts):
    path = saved("t.tsv", 'x\ty\n"a\t1\nb\t2\nc"\t3\n"d\te"\n"two\nlines"\t4\n')
    assert read(path) == [('"a', "1"), ("b", "2"), ('c"', "3"), ('"d', 'e"'), ("two\nlines", "4")]


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("agent\na (b; c)\nd (e; f)\n", 2),
        ("name,,\nann,1,2\nbob,3,4\n", 2),
        ("My data\n\nx;y\n1;2\n", 1),
    ],
)
def test_the_header_is_found_with_no_column_to_look_for(saved, content, rows):
    assert profile(saved("t.csv", content), statistic="rows")["estimate"][0].as_py() == rows


def test_binary_data_under_a_text_name_is_called_what_it_is(saved):
    with pytest.raises(InputError, match="is compressed data, not text"):
        read(saved("t.csv", gzip.compress(CLEAN.encode())))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_another_encoding_is_read_when_named(saved, cuts, encoding):
    assert read(saved("t.csv", CLEAN.encode(encoding)), encoding=encoding) == ROWS


@pytest.mark.parametrize(
    ("stored", "named", "line"),
    [("cp1252", "utf-8", 4), ("utf-16", "utf-8", 1), ("utf-8", "ascii", 4)],
)
def test_a_wrong_encoding_names_the_line(saved, cuts, stored, named, line):
    with pytest.raises(
        InputError, match=rf"t\.csv, line {line}: the text is not {named}.*--encoding"
    ):
        read(saved("t.csv", CLEAN.encode(stored)), ["host"], encoding=named)


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
    ],
)
def test_an_archive_is_read_in_all_its_members_and_refused_if_cut(saved, suffix, compress):
    body = "".join(f"h{n},{n},x\n" for n in range(40_000)).encode()
    archive = compress(CLEAN.encode()) + compress(body)
    assert len(read(saved(f"t.csv.{suffix}", archive))) == 40_003
    for cut in (len(archive) - 3, len(archive) // 2, 12):
        with pytest.raises(InputError, match=rf"t\.csv\.{suffix}.*cut short"):
            read_past_faults(saved(f"t.csv.{suffix}", archive[:cut]))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_bad_rows_are_named_by_line_and_cost_no_other_row(saved, cuts, line_end):
    lines = [
        "x,y",
        '"two',
        'lines",1',
        "",
        "short",
        "a,2",
        'b,"open',
        "c,3",
        'd,"4"',
        "e,5,6",
        'f,"',
    ]
    path = saved("t.csv", line_end.join(lines))
    with pytest.raises(InputError, match=r"t\.csv, line 5: the row has 1 cell, but there are 2"):
        read(path)
    rows, aside = read_past_faults(path)
    assert [y for _, y in rows] == ["1", "2", "3", "4"]
    assert [(bad["line"], bad["record"]) for bad in aside] == [
        (n, lines[n - 1]) for n in (5, 7, 10, 11)
    ]


def test_plain_lines_keep_their_signs_and_lose_blank_ones(saved, cuts):
    assert read(saved("t.txt", '\ufeffa,"b\r\n\n# c\t\nlast')) == [('a,"b',), ("# c\t",), ("last",)]


ZEEK = (
    "#separator \\x09\n#empty_field\t(empty)\n#unset_field\t-\n"
    "#fields\tid.orig_h\tservice\n#types\taddr\tstring\n"
)


def test_zeek_logs_have_nulls_and_may_repeat_their_header(saved, cuts):
    path = saved("conn.log", f'{ZEEK}a\t-\n#close\tnow\n{ZEEK}"b\t(empty)\n')
    assert read(path) == [("a", None), ('"b', "")]


def test_zeek_logs_joined_with_other_columns_are_refused_even_past_bad_records(saved, cuts):
    path = saved("conn.log", f"{ZEEK}a\tb\n#fields\tservice\tid.orig_h\nb\ta\n")
    for reading in (read, read_past_faults):
        with pytest.raises(InputError, match="line 7: the columns change here"):
            reading(path)


SALES = "a,2,1.5\nb,3,2.25\na,5,4\na,1,1\n"


def test_names_for_groups_of_columns_are_no_header(saved):
    path = saved("a.csv", "Sales,,\nshop,count,price\n" + SALES)
    assert profile(path).equals(profile(saved("b.csv", "shop,count,price\n" + SALES)))
    path = saved("c.csv", "Who,,How much,\nshop,town,count,price\n" + "a,x,1,2\n" * 3)
    assert profile(path)["item"].unique().to_pylist() == ["shop", "town", "count", "price"]


@pytest.mark.parametrize(
    "text",
    [
        SALES,
        "10.0.0.1\n10.0.0.2\n",
        "2024-04-19 08:00,up\n2024-04-19 09:00,down\n",
        "1.5,7\n2.5,9\n",
        "17\n4\n",
        "tea\njam\ntea\ntea\n",
    ],
)
def test_a_first_line_like_a_record_is_not_lost_to_the_header(saved, text):
    path = saved("a.csv", text)
    with pytest.raises(InputError, match="looks like a record; if it is one, give --names"):
        profile(path)
    first = text.split("\n")[0].split(",")
    assert len(read(path, names=list("abc")[: len(first)])) == text.count("\n")
    assert len(read(path, first[-1:])) == text.count("\n") - 1


@pytest.mark.parametrize(
    "header",
    ["shop,2019,2020", "a,count,price", "shop,2024-04-19,2024-04-20", "0,1,2", "shop,0.5,0.9"],
)
def test_years_dates_and_places_may_name_columns(saved, header):
    assert len(read(saved("a.csv", f"{header}\n{SALES}"))) == 4


def test_a_name_may_be_a_value_too_and_codes_may_name_prices(saved):
    assert len(read(saved("a.csv", "spam,text\nspam,x\nspam,y\nham,z\n"))) == 3
    assert len(read(saved("b.csv", "7203,6758\n1.5,2.5\n1.25,2.0\n"))) == 2


@pytest.mark.parametrize("total", ["Total,11,8.75\n", '"Grand total",,8.75\r\n,,\r\n'])
def test_a_row_of_totals_is_not_counted_again(saved, total):
    path = saved("a.csv", "shop,count,price\n" + SALES + total)
    with pytest.raises(InputError, match="line 6: the row is the total of those above"):
        read(path)
    assert len(read_past_faults(path)[0]) == 4
    assert len(read(saved("b.csv", "shop,count,price\n" + SALES + "Total,7,3\n"))) == 5


@pytest.mark.parametrize(
    ("name", "text", "advice"),
    [
        ("a.xlsx", "PK\x03\x04", "save its sheet as CSV"),
        ("a.json", '[{"a": 1}, {"a": 2}]', "jq -c '.[]'"),
        ("a.json", '{\n "a": 1\n}', "jq -c '.'"),
    ],
)
def test_a_workbook_or_a_json_document_is_named_as_such(motherlode, saved, name, text, advice):
    assert advice in motherlode("profile", saved(name, text)).refusal


def test_a_profile_says_why_columns_or_quantiles_are_missing(motherlode, saved):
    text = "shop,count,price\n" + SALES + "b,NA,2\n"
    assert "no quantiles for count:" in motherlode("profile", saved("a.csv", text)).err
    assert "give --format csv" in motherlode("profile", saved("a.txt", text)).err


def test_decimal_commas_hold_in_blocks_and_files_that_do_not_show_them(saved, cuts):
    files = [
        saved(f"{number}.csv", "k;w\n" + rows)
        for number, rows in enumerate(["a;2,5\n" + "a;1.500\n" * 20, "a;2.000\n", "a;1,250\n"])
    ]
    assert frequent(files, item="k", weight="w")["estimate"].to_pylist() == [32_003.75]
    assert len(read(files, ["k"], where="w>1000")) == 21
    assert cluster(files, columns="w", clusters=1)["center"].to_pylist() == [
        [pytest.approx(32_003.75 / 23)]
    ]


def test_one_columns_decimal_commas_settle_anothers_points(saved):
    rows = "".join(f"a;{n}.500;{n},5\n" for n in range(1, 10)) + "a;900;1\n"
    path = saved("a.csv", "k;Count;price\n" + rows)
    assert frequent(path, item="k", weight="count")["estimate"].to_pylist() == [50_400]
    assert profile(path, statistic="p0")["estimate"].to_pylist() == [900, 1]
    assert profile(path, item="count", statistic="p100")["estimate"].to_pylist() == [9500]
    clean = saved("b.csv", "k;Count;price\n" + rows.replace(".", "").replace(",", "."))
    scores = [outliers(each, keep="Count")["score"] for each in (path, clean)]
    assert scores[0] == scores[1]


def test_decimal_commas_that_show_too_late_are_refused(saved):
    files = [saved("1.csv", "k;w\na;1.500\n"), saved("2.csv", "k;w\na;2,5\n")]
    with pytest.raises(InputError, match="the first numbers were like"):
        frequent(files, item="k", weight="w")
    assert frequent(files[0], item="k", weight="w")["estimate"].to_pylist() == [1.5]
