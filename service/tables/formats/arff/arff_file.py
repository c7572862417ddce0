"""Weka's ARFF and its KEEL dialect: a list of attributes, then dense or sparse rows."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from service import notices
from service.errors import InvalidInput
from service.tables.decoding.cells import MISSING_WORDS, clean, is_missing
from service.tables.decoding.numerals import find_numeral
from service.tables.formats.arff.arff_header import Attribute, Header, read_header
from service.tables.formats.arff.arff_rows import Rows, matches
from service.tables.formats.arff.arff_syntax import Syntax, unquote
from service.tables.formats.arff.java_dates import DateFormat, date_order
from service.tables.formats.raw import Declared, Loader, RawTable, unique_names
from service.tables.formats.text import BLOCK_BYTES, Text
from service.tables.schema import ReadOptions, TableLimits

Blocks = Iterable[tuple[int, bytes]]

_SAMPLE_SIZE = 100
_WORDS = sorted(MISSING_WORDS - {"", "?"})
# These find every block that has a weight, or a string that looks missing, and few others.
_MAYBE_WEIGHT = r"\{[ \t]*[^{}\s]+[ \t]*\}"
_MAYBE_WORD = rf"""(?:^|\W)(?:{"|".join(map(re.escape, _WORDS))})\W|['"]\s*\\?\?\s*['"]"""


def read_arff(text: Text, options: ReadOptions, limits: TableLimits) -> RawTable:
    header = read_header(text, limits)
    attributes, blocks = header.attributes, partial(_blocks, text, header)
    names = [attribute.name for attribute in attributes]
    rows = Rows(attributes, _date_formats(attributes, options), Syntax(_delimiter(header)), options.ragged_rows)
    declared = dict(enumerate(map(_declared, attributes))) | _declared_strings(rows, blocks())
    warnings = []
    if _has_weights(rows.syntax, blocks()):
        rows = replace(rows, weighted=True)
        declared[len(names)] = Declared(type="number", row_weights=True)
        names.append(unique_names([*names, "weight"])[-1])
        warnings.append(notices.ROW_WEIGHTS(column=names[-1]))

    def parts() -> Iterator[Loader]:
        return (load for block in blocks() for load in rows.loaders(*block))

    return RawTable(names, parts, lambda: {"format": "arff", "encoding": text.encoding or "utf_8"}, warnings, declared)


def _blocks(text: Text, header: Header) -> Iterator[tuple[int, bytes]]:
    """The lines under @data, with the number of each block's first."""
    size = min(max(BLOCK_BYTES, len(header.attributes) * 2**14), 8 * BLOCK_BYTES)  # wide tables need rows too
    for line, block in text.blocks(size):
        if line <= header.data_line:
            dropped = block.splitlines(keepends=True)[: header.data_line - line + 1]
            line, block = line + len(dropped), block[sum(map(len, dropped)) :]
        if block:
            yield line, block


def _delimiter(header: Header) -> str:
    """A comma, unless only another mark gives the first row its values. Spaces and tabs always separate."""
    for mark in ",;|":
        syntax = Syntax(mark)
        if not (line := syntax.line(next(iter(header.first_rows), ""))) or line.is_sparse:
            continue
        if len(header.attributes) in (len(syntax.cells(line.values) or ()), len(syntax.words(line.values) or ())):
            return mark
    return ","


def _date_formats(attributes: list[Attribute], options: ReadOptions) -> dict[int, DateFormat]:
    retyped = {name.strip() for name, kind in options.types.items() if kind != "datetime"}
    names, formats = unique_names([attribute.name for attribute in attributes]), {}
    for i, attribute in enumerate(attributes):
        if attribute.kind == "date" and names[i] not in retyped:
            try:
                formats[i] = DateFormat(attribute.date_format)
            except ValueError:
                raise InvalidInput(
                    f"The date format on line {attribute.line} has weeks, an unknown letter or an open quote; "
                    "change it, or use `types` to make the column a category."
                ) from None
    return formats


def _declared(attribute: Attribute) -> Declared:
    if attribute.kind == "nominal":
        return Declared(type="category", kept_words=_kept(map(unquote, attribute.values)))
    if attribute.kind == "date" and (order := date_order(attribute.date_format)):
        return Declared(date_order=order)
    return Declared(type="number") if attribute.kind == "numeric" else Declared()


def _kept(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(MISSING_WORDS.intersection(map(clean, values)) - {""}))


def _declared_strings(rows: Rows, blocks: Blocks) -> dict[int, Declared]:
    """A string attribute lists no values, so they are looked for in the rows."""
    kept = {i: set[str]() for i, attribute in enumerate(rows.attributes) if attribute.kind == "string"}
    samples: dict[int, list[str]] = {i: [] for i in kept}
    words = pa.array(sorted(MISSING_WORDS))
    for line, block in blocks if kept else ():
        if all(samples.values()) and not matches(block, _MAYBE_WORD):
            continue
        for part in (load() for load in rows.loaders(line, block)):
            for i, found in kept.items():
                texts = pc.utf8_trim_whitespace(part.cells(i).drop_null())
                found.update(texts.filter(pc.is_in(texts, words)).unique().to_pylist())
                samples[i] = samples[i] or texts[:_SAMPLE_SIZE].to_pylist()
    declared = {i: Declared(kept_words=_kept(found)) for i, found in kept.items()}
    for i, sample in samples.items():
        # Digits in a string are a code. Other strings are left to be told apart as categories or free text.
        present = [text for text in sample if not is_missing(text)]
        if 2 * sum(find_numeral(text) is not None for text in present) >= len(present):
            declared[i]["type"] = "category"
    return declared


def _has_weights(syntax: Syntax, blocks: Blocks) -> bool:
    """Even the last row may be the first with a weight, and the columns must be known before any is read."""
    likely = (block for _, block in blocks if b"{" in block and matches(block, _MAYBE_WEIGHT))
    lines = (syntax.line(text.decode()) for block in likely for text in block.splitlines())
    return any(line and line.weight for line in lines)
