import gzip
import re

import pytest

from tests.pipelines.reading import read, read_past_faults

TIME = "17/May/2015:10:05:03 +0000"
LINE = f'1.2.3.4 - - [{TIME}] "GET /a?b=1 HTTP/1.1" 200 5 "-" "Bot \\"x\\" 1.0"'
ROW = ("1.2.3.4", None, TIME, "GET", "/a", "b=1", "HTTP/1.1", "200", "5", None, 'Bot \\"x\\" 1.0')


@pytest.mark.parametrize(
    ("line", "changes"),
    [
        (LINE, {}),
        (LINE + ' "10.0.0.1" 0.003', {}),
        ("example.org:443 " + LINE, {}),
        (LINE.replace("1.2.3.4 - -", "::1 - ann lee"), {0: "::1", 1: "ann lee"}),
        (LINE.partition(' 5 "-"')[0] + " -", {8: None, 10: None}),
        (LINE.replace("/a?b=1 HTTP/1.1", "/a b"), {4: "/a b", 5: None, 6: None}),
        (
            LINE.replace("GET /a?b=1 HTTP/1.1", "\\x16\\x03"),
            {3: None, 4: "\\x16\\x03", 5: None, 6: None},
        ),
    ],
    ids=["combined", "more fields", "virtual host", "user", "common", "no protocol", "garbage"],
)
def test_the_usual_forms_of_a_line_are_read(saved, line, changes):
    expected = tuple(changes.get(place, value) for place, value in enumerate(ROW))
    assert read(saved("access.log.1", f"{line}\r\n\r\n{line}")) == [expected] * 2


def test_a_line_cut_anywhere_is_set_aside_unless_it_is_a_whole_common_line(saved):
    cut = [LINE[:length] for length in range(1, len(LINE))]
    rows, aside = read_past_faults(saved("access.log", "\n".join([LINE, *cut])), ["status"])
    assert [line for line in cut if line not in {bad["record"] for bad in aside}] == [
        line for line in cut if line.endswith(("200 5", "200 5 "))
    ]
    assert rows == [("200",)] * 3


def test_a_real_log_matches_a_regular_expression_but_for_its_cut_line(real_data, tmp_path):
    path = tmp_path / "access.log.gz"
    path.symlink_to(real_data / "network/apache_access.log.gz")
    form = r'(\S+) \S+ (\S+) \[(.*?)\] "(\S+) ([^ ?]*)(?:\?(\S*))? (\S+)" (\d+) (\S+) "(.*)" "(.*)"'
    matches = [
        re.fullmatch(form, line)
        for line in gzip.decompress(path.read_bytes()).decode().splitlines()
    ]
    rows, aside = read_past_faults(path)
    assert rows == [
        tuple(None if f == "-" else f for f in match.groups()) for match in matches if match
    ]
    assert [bad["line"] for bad in aside] == [8899]
