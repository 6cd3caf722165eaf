"""Labels as "CVAT for images 1.1". CVAT counts from the image's corner, half a pixel before our 0."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring, indent, tostring

from pydantic import Field

from trigpoint_ml.errors import InputError
from trigpoint_ml.labels.grouping import by_frame
from trigpoint_ml.labels.image_facts import ImageFacts, size_of
from trigpoint_ml.labels.json_files import Length, validated
from trigpoint_ml.labels.label import Label, Point, Status
from trigpoint_ml.labels.naming import names_by_order
from trigpoint_ml.labels.numbers import format_number
from trigpoint_ml.protocols.names import normalise
from trigpoint_ml.protocols.protocol import Protocol

_OURS = "trigpoint-"
_PLACED = (Status.MOVED, Status.CONFIRMED, Status.UNCHECKED)
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class _Image(ImageFacts):
    name: str = Field(min_length=1)
    width: Length | None = None
    height: Length | None = None


def read_cvat(text: str, source: str, protocol: Protocol | None) -> Iterator[Label]:
    root = _parse(text, source)
    if root.tag != "annotations":
        raise InputError(f"{source}: CVAT's XML begins with <annotations>, not <{root.tag}>")
    if root.find("track") is not None:
        raise InputError(f"{source}: its tracks name no image; export as 'CVAT for images 1.1'")
    for index, element in enumerate(root.iterfind("image")):
        origin = f"{source}, image {element.get('id', index)}"
        attributes = {key.removeprefix(_OURS): value for key, value in element.items() if key != "frame"}
        image = validated(attributes, _Image, origin)
        blank = replace(image.blank_label(image.name, image.width, image.height), origin=origin)
        for shape in element:
            for points in shape.iter("points"):  # the shape itself, or a skeleton's members
                yield from _labels(points, shape, blank, protocol)


def write_cvat(labels: Sequence[Label], names: Sequence[str]) -> str:
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    _declare(SubElement(SubElement(SubElement(root, "meta"), "task"), "labels"), names)
    for index, frame in enumerate(by_frame(labels)):
        size = size_of(frame)
        attributes = {"id": index, "name": frame[0].image, **(size._asdict() if size else {})}
        attributes |= {_OURS + key: value for key, value in ImageFacts.of(frame).stated().items()}
        image = SubElement(root, "image", {key: str(value) for key, value in attributes.items()})
        image.extend(map(_shape, frame))
    indent(root)
    text = tostring(root, encoding="unicode")
    if found := _NOT_IN_XML.search(text):
        raise InputError(f"a name holds the character {found[0]!r}, which XML cannot; choose another format")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def _parse(text: str, source: str) -> Element:
    if "<!DOCTYPE" in text:  # only there can entities be declared, which may expand without bound
        raise InputError(f"{source}: a DOCTYPE is not read; remove it")
    try:
        return fromstring(text.lstrip())
    except ParseError as error:
        raise InputError(f"{source}: not valid XML: {error}") from error


def _labels(points: Element, shape: Element, blank: Label, protocol: Protocol | None) -> Iterator[Label]:
    said = _attributes(shape) | _attributes(points)
    status = next((each for each in _PLACED if each == normalise(said.get("status", ""))), Status.MOVED)
    # CVAT gives a model's shapes the attribute's default too.
    if status is Status.MOVED and points.get("source", shape.get("source")) == "auto":
        status = Status.UNCHECKED
    is_hidden = "1" in (points.get("outside"), points.get("occluded"))
    if is_hidden and status is Status.UNCHECKED:
        return
    places = _places(points.get("points", ""), blank.origin)
    name = points.get("label", "")
    if len(places) > 1 and protocol and protocol.find(name):
        raise InputError(f"{blank.origin}: {name} has {len(places)} points; keep one")
    names = [name] if len(places) == 1 else names_by_order(len(places), protocol, blank.origin)
    for name, place in zip(names, places, strict=True):
        yield replace(
            blank,
            landmark=name,
            point=None if is_hidden else place,
            status=Status.NOT_VISIBLE if is_hidden else status,
            rater=said.get("rater") or None,
        )


def _attributes(shape: Element) -> dict[str, str]:
    return {
        normalise(each.get("name", "")): (each.text or "").strip() for each in shape.iterfind("attribute")
    }


def _places(text: str, origin: str) -> list[Point]:
    try:
        pairs = (pair.split(",") for pair in text.split(";"))
        return [(round(float(x) - 0.5, 6), round(float(y) - 0.5, 6)) for x, y in pairs]
    except ValueError:
        raise InputError(f"{origin}: expected points such as 835.5,996.5, not {text[:60]!r}") from None


def _shape(label: Label) -> Element:
    """A shape must be somewhere, so one that is not visible waits in the corner."""
    shape = Element(
        "points",
        label=label.landmark,
        source="auto" if label.status is Status.UNCHECKED else "manual",
        occluded="0" if label.point else "1",
        points=",".join(format_number(value + 0.5) for value in label.point or (-0.5, -0.5)),
        z_order="0",
    )
    # CVAT forgets `source` on upload, and keeps attributes.
    for name, value in (("status", label.point and label.status), ("rater", label.rater)):
        if value:
            SubElement(shape, "attribute", name=name).text = str(value)
    return shape


def _declare(parent: Element, names: Sequence[str]) -> None:
    """The labels that a task needs, as a project imported from this file gets them."""
    for name in names:
        label = _with_fields(parent, "label", name=name, type="points")
        attributes = SubElement(label, "attributes")
        for key, kind, values in (("status", "select", _PLACED), ("rater", "text", ("",))):
            _with_fields(
                attributes,
                "attribute",
                name=key,
                mutable="False",
                input_type=kind,
                default_value=values[0],
                values="\n".join(values),
            )


def _with_fields(parent: Element, tag: str, **fields: str) -> Element:
    element = SubElement(parent, tag)
    for key, value in fields.items():
        SubElement(element, key).text = value
    return element
