import json
from xml.etree import ElementTree

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motherlode.sketches import FrequentTrees, InputError
from motherlode.sketches.trees.documents import document_nodes
from motherlode.sketches.trees.json_nodes import JsonScanner
from motherlode.sketches.trees.nodes import Malformed
from motherlode.sketches.trees.xml_nodes import XmlScanner


def scanned(scanner, text, size=10**6):
    data = text.encode()
    parts = [scanner.nodes(data[at : at + size], False) for at in range(0, len(data), size)]
    parts.append(scanner.nodes(b"", True))
    return [(row["depth"], row["label"]) for part in parts for row in part.to_pylist()]


def json_nodes(value, label="$", depth=0):
    yield depth, label
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else (("*", v) for v in value):
            yield from json_nodes(inner, key, depth + 1)
    else:
        yield depth + 1, "=" + (value if isinstance(value, str) else json.dumps(value))


TEXT = st.text('ab "\\/{[,:\né😀', max_size=40)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXT, inner, max_size=4),
    max_leaves=12,
)


@given(st.lists(JSON, max_size=3), st.sampled_from([None, 2]), st.booleans(), st.integers(1, 70))
def test_json_cut_anywhere_gives_the_nodes_of_the_json_module(documents, indent, is_ascii, size):
    text = "\n".join(json.dumps(each, indent=indent, ensure_ascii=is_ascii) for each in documents)
    expected = [node for each in documents for node in json_nodes(each)]
    assert scanned(JsonScanner(True, is_lines=not indent), text, size) == expected
    assert scanned(JsonScanner(), text, size) == [n for n in expected if n[1][:1] != "="]


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize(
    "tail",
    [
        "[1,]",
        "[1 2]",
        '{"a" 1}',
        "{a:1}",
        '{"a":}',
        "[tru]",
        '["\\x"]',
        "[}",
        "}",
        '["a',
        '{"a":',
        "[",
        "'",
    ],
)
def test_malformed_json_names_its_line(tail, size):
    with pytest.raises(Malformed, match=r"^line 3: "):
        scanned(JsonScanner(), '{"a":\n[1]}\n' + tail, size)


def xml_nodes(element, depth=0):
    def value(text, at):
        return [(at, "=" + text.strip())] if (text or "").strip() else []

    yield depth, element.tag.rpartition("}")[2]
    for name, text in element.attrib.items():
        yield from [(depth + 1, "@" + name.rpartition("}")[2]), *value(text, depth + 2)]
    yield from value(element.text, depth + 1)
    for child in element:
        yield from [*xml_nodes(child, depth + 1), *value(child.tail, depth + 1)]


CONTENT = [
    "text",
    " \n",
    "é > ]",
    "&lt;&#233;&#xE9;",
    "&word;",
    "&part;",
    "<!-- <a> -> -->",
    "<?p <a> ?>",
]
CONTENT += ["<![CDATA[<a>&word; ]] ]]>", "<![CDATA[]]>", "<!---->", "x" * 70]
ATTRIBUTES = ["", ' k="v"', ' n:k = \'>"/\'\n j="&word;" ', ' xmlns="u" xmlnsx=""', ' xmlns:m="u" ']
ELEMENT = st.recursive(
    st.sampled_from(CONTENT),
    lambda inner: st.builds(
        lambda name, attributes, parts: (
            f"<{name}{attributes}>{''.join(parts)}</{name} >" if parts else f"<{name}{attributes}/>"
        ),
        st.sampled_from(["a", "n:b", "é-1"]),
        st.sampled_from(ATTRIBUTES),
        st.lists(inner, max_size=4),
    ),
    max_leaves=12,
)
PROLOG = """<?xml version="1.0"?><!-- <no> --><!DOCTYPE r [
<!ENTITY word 'a"b&#38;amp;'> <!ENTITY part "<p q='1'>&word;</p>">]>"""


@given(ELEMENT, st.integers(1, 90))
def test_xml_cut_anywhere_gives_the_nodes_of_element_tree(body, size):
    text = f'{PROLOG}<r xmlns:n="u">{body}</r><!-- end -->\n'
    expected = list(xml_nodes(ElementTree.fromstring(text)))
    assert scanned(XmlScanner(values=True), text, size) == expected
    assert scanned(XmlScanner(attributes=False), text, size) == [
        node for node in expected if node[1][0] not in "=@"
    ]


@pytest.mark.parametrize(
    "tail", ["<b></a>", "<b c=d/></a>", "&none;</a>", "</a><a/>", "<b", "1 < 2</a>"]
)
def test_malformed_xml_names_its_line(tail):
    with pytest.raises(Malformed, match=r"^line 3: "):
        scanned(XmlScanner(), "<a>\n\n" + tail, 2)


def test_deep_nesting_is_refused():
    assert len(scanned(XmlScanner(), "<a>" * 1000 + "</a>" * 1000)) == 1000
    assert len(scanned(JsonScanner(), "[" * 1000 + "]" * 1000)) == 1000
    for scanner, text in [
        (XmlScanner(), "<!---->\n" + "<a>" * 10**5),
        (JsonScanner(), "\n" + "[" * 10**5),
    ]:
        with pytest.raises(
            Malformed, match=r"^line 2: the document is nested more than 1,000 deep"
        ):
            scanned(scanner, text)


@pytest.mark.parametrize(("levels", "copies"), [(9, 10), (5000, 1)])
def test_runaway_entities_are_refused_before_they_are_used(levels, copies):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * copies}">' for n in range(levels))
    with pytest.raises(Malformed, match="entities expand"):
        scanned(XmlScanner(), f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><a>&e{levels};</a>')


def test_a_column_of_documents_names_the_one_at_fault():
    summary = FrequentTrees(min_count=1).update(['{"a":1}', None, " ", "[]"])
    assert (summary.records, summary.nulls, summary.total) == (4, 2, 3)
    for documents in (['{"a":1}', "[1]", '{"bad":', "1}"], ["<a/>", "<bad>", "<a/>"]):
        with pytest.raises(InputError, match=r"in the document '.{1,2}bad.*line 1"):
            summary.update(documents)


_PIECES = ["<a>", "</a>", "<b/>", "<b c='>'/>", "x", ">", "<!--", "-->", "<_->", "</_->", "&e;"]


@given(st.lists(st.lists(st.sampled_from(_PIECES), max_size=3).map("".join), max_size=3), st.data())
def test_a_column_of_xml_is_its_documents_each_read_alone(insides, data):
    frames = st.sampled_from(["<a>{}</a>", "<a>{}", "<a/>{}", "{}</a>", "<a/>{}<a/>"])
    texts = ["<a/>", *(data.draw(frames).format(inside) for inside in insides)]
    try:
        expected = [node for text in texts for node in scanned(XmlScanner(True), text)]
    except Malformed:
        with pytest.raises(InputError, match="in the document"):
            document_nodes(pa.array(texts), "text", True, True)
    else:
        nodes, _ = document_nodes(pa.array(texts), "text", True, True)
        assert [(row["depth"], row["label"]) for row in nodes.to_pylist()] == expected


@pytest.mark.parametrize(
    "texts",
    [
        ["<a>", "<b/></a>", "<b/><b/>"],
        ["<a/><a/>"],
        ["<a/>x>"],
        ["<a><!-- <b>", "<b> --></a>", "<b/><b/>"],
        ["<a/></_-><_-><a/>"],
    ],
)
def test_documents_cannot_complete_each_other(texts):
    with pytest.raises(InputError, match="in the document"):
        document_nodes(pa.array(texts), "text", False, True)
