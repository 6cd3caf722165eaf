"""Other tools' XML, as elements that know their line."""

from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from trigpoint_ml.errors import InputError

MAX_DEPTH = 200


def parse_xml(text: str, source: str) -> tuple[Element, dict[Element, str]]:
    """The root, and each element's file and line."""
    body = text.lstrip()
    skipped = text.count("\n", 0, len(text) - len(body))
    parser, builder = expat.ParserCreate(), TreeBuilder()
    origins: dict[Element, str] = {}
    depth = 0

    def origin() -> str:
        return f"{source}, line {parser.CurrentLineNumber + skipped}"

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > MAX_DEPTH:
            raise InputError(f"{origin()}: nested deeper than the limit of {MAX_DEPTH} levels")
        origins[builder.start(tag, attributes)] = origin()

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    def refuse_doctype(*_: object) -> None:
        # Only there can entities be declared, which may expand without bound or name other files.
        raise InputError(f"{origin()}: a DOCTYPE is not read; remove it")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, refuse_doctype
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        raise InputError(f"{origin()}: not valid XML: {expat.ErrorString(error.code)}") from error
    return builder.close(), origins
