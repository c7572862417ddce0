"""Streams the XML of a workbook, which anyone may have written."""

from collections.abc import Iterator
from typing import IO
from xml.parsers import expat

BLOCK_BYTES = 2**20
LONGEST_PIECE_BYTES = 16 * 2**20
_DEEPEST = 200


class XmlReader:
    """Calls a subclass's methods for each element, with names that have no namespace prefix.

    Raises ValueError for a document type, which alone could declare entities, and for XML that would fill the memory.
    """

    def __init__(self) -> None:
        self.open_tags: list[str] = []
        self.parser = expat.ParserCreate()

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        pass

    def end(self, tag: str) -> None:
        pass

    def text(self, text: str) -> None:
        pass

    def steps(self, stream: IO[bytes]) -> Iterator[None]:
        """Pauses after each block, so that what was found in it can be handed on."""
        parser, size = self.parser, 0
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = self.text, _refuse_document_type
        while block := stream.read(BLOCK_BYTES):
            parser.Parse(block)
            size += len(block)
            if size - parser.CurrentByteIndex > LONGEST_PIECE_BYTES:
                raise ValueError("a tag is too long")
            yield
        parser.Parse(b"", True)
        yield

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(":")[2]
        self.start(tag, attributes)
        self.open_tags.append(tag)
        if len(self.open_tags) > _DEEPEST:
            raise ValueError("elements are nested too deeply")

    def _end(self, _name: str) -> None:
        self.end(self.open_tags.pop())


def elements(stream: IO[bytes]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each element as `parent/tag`, with its attributes."""
    found: list[tuple[str, dict[str, str]]] = []

    class Collector(XmlReader):
        def start(self, tag: str, attributes: dict[str, str]) -> None:
            found.append(("/".join([*self.open_tags[-1:], tag]), unprefixed(attributes)))

    for _ in Collector().steps(stream):
        yield from found
        found.clear()


def unprefixed(attributes: dict[str, str]) -> dict[str, str]:
    return {name.rpartition(":")[2]: value for name, value in attributes.items()}


def _refuse_document_type(*_: object) -> None:
    raise ValueError("a workbook has no document type")
