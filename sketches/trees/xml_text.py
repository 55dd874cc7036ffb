"""XML checked by expat, without its prolog and with the entities of its DTD written out.

Expat runs with no callback for elements or text, so it costs no Python work. It opens nothing itself.
"""

import re
from collections.abc import Callable
from typing import Any
from xml.parsers import expat

from motherlode.sketches.trees.nodes import LONGEST_TOKEN, TOO_LONG, Malformed

_LONGEST_ENTITY = 1 << 20  # bytes, written out
_MOST_NESTED_ENTITIES = 256  # expat follows them by recursion
_REFERENCE = re.compile(rb"<!\[CDATA\[.*?(?:]]>|\Z)|<!--.*?(?:-->|\Z)|&([^\s#&;<]+);", re.DOTALL)
_RUNAWAY = "its entities expand without reason, past 1 MB or 256 entities that hold others"


class XmlText:
    """One document. `read_dtd` gives the DTD that it names, or None if that is not to be had."""

    def __init__(self, read_dtd: Callable[[str], bytes | None] = lambda _: None) -> None:
        self._read_dtd, self._dtd = read_dtd, None
        self._entities: dict[bytes, bytes] = {}
        self._nested, self._prolog, self._root = 0, b"", -1
        parser = self._parser = expat.ParserCreate("utf-8")
        parser.SetParamEntityParsing(expat.XML_PARAM_ENTITY_PARSING_UNLESS_STANDALONE)
        parser.StartDoctypeDeclHandler = self._note_doctype
        parser.EndDoctypeDeclHandler = self._write_entities_out
        parser.EntityDeclHandler = self._note_entity
        parser.ExternalEntityRefHandler = self._open_entity
        parser.StartElementHandler = self._note_root

    @property
    def has_markup_in_entities(self) -> bool:
        return any(b"<" in text for text in self._entities.values())

    @property
    def line(self) -> int:
        return self._parser.CurrentLineNumber

    def checked(self, text: Any, is_last: bool) -> Any:
        """The next piece, from the root element on."""
        is_in_prolog = self._root < 0
        try:
            self._parser.Parse(text, is_last)
        except expat.ExpatError as error:
            raise Malformed(_reason(error, is_last), error.lineno) from None
        if not is_in_prolog:
            return text
        self._prolog += bytes(text)
        if self._root < 0 and len(self._prolog) > LONGEST_TOKEN:
            raise Malformed(TOO_LONG, self.line)
        return self._prolog[self._root :] if self._root >= 0 else b""

    def expanded(self, text: bytes) -> bytes:
        if not self._entities:
            return text
        return _REFERENCE.sub(lambda found: self._entities.get(found[1], found[0]), text)

    def _note_root(self, *_: Any) -> None:
        self._root, self.root_line = self._parser.CurrentByteIndex, self.line
        self._parser.StartElementHandler = None

    def _note_doctype(self, _name: str, system: Any, *_: Any) -> None:
        self._dtd = system

    def _note_entity(self, name: str, is_parameter: bool, text: str | None, *_: Any) -> None:
        self._nested += bool(text and re.search(r"[&%][^\s#&;<]+;", text))
        if self._nested > _MOST_NESTED_ENTITIES or len(text or "") > _LONGEST_ENTITY:
            raise Malformed(_RUNAWAY, self.line)
        if text is not None and not is_parameter:
            quoted = text if "<" in text else text.replace('"', "&quot;").replace("'", "&apos;")
            self._entities.setdefault(name.encode(), quoted.encode())

    def _write_entities_out(self) -> None:
        entities, depth = self._entities, 0

        def written_out(name: bytes) -> bytes:
            nonlocal depth
            parts, depth = [entities[name]], depth + 1
            for found in _REFERENCE.finditer(parts[0]):
                if found[1] in entities and found[1] != name:
                    parts.append(b"" if depth > _MOST_NESTED_ENTITIES else written_out(found[1]))
                    if depth > _MOST_NESTED_ENTITIES or sum(map(len, parts)) > _LONGEST_ENTITY:
                        raise Malformed(_RUNAWAY, self.line)
            entities[name], depth = self.expanded(parts[0]), depth - 1
            return entities[name]

        for name in entities:
            written_out(name)

    def _open_entity(self, context: str | None, _base: Any, system: Any, _public: Any) -> int:
        if context is not None:
            raise Malformed(
                f"an entity would read {system}; no entity may read another file", self.line
            )
        if system == self._dtd:
            self._dtd = None  # so that it cannot name itself
            if dtd := self._read_dtd(system):
                try:
                    self._parser.ExternalEntityParserCreate(None).Parse(dtd, True)
                except expat.ExpatError as error:
                    reason = f"its DTD {system}, line {error.lineno}: {_reason(error, True)}"
                    raise Malformed(reason, self.line) from None
        return 1


def _reason(error: expat.ExpatError, is_last: bool) -> str:
    reason = expat.ErrorString(error.code)
    if reason == expat.errors.XML_ERROR_NO_ELEMENTS and is_last:
        return "the XML is cut off"
    if reason == expat.errors.XML_ERROR_INVALID_TOKEN:
        return "this is not well-formed XML, or not in the encoding that it declares"
    return f"this is not well-formed XML: {reason}"
