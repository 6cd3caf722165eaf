"""A new label format takes one file and one line in the registry."""

import pytest

from trigpoint_ml.errors import InputError
from trigpoint_ml.files.output import save
from trigpoint_ml.labels.formats.format import FormatReader, FormatWriter
from trigpoint_ml.labels.formats.registry import FORMATS, Format, FormatEntry, writers
from trigpoint_ml.labels.label import Label
from trigpoint_ml.labels.reader import read_labels
from trigpoint_ml.labels.writer import convert_labels
from trigpoint_ml.protocols.protocol import Protocol

HIP = Protocol(name="hip", tolerance_mm=2, landmarks=["head", "neck"])


def read_toy(document, context):
    for line in document.text.splitlines()[1:]:
        image, landmark, x, y = line.split()
        yield Label(image, landmark, (float(x), float(y)), document.source)


def write_toy(labels, context):
    return "TOY\n" + "".join("{} {} {:g} {:g}\n".format(e.image, e.landmark, *e.point) for e in labels)


READER = FormatReader("Toy", ("text",), read_toy, lambda document: document.text.startswith("TOY"), (".toy",))
WRITER = FormatWriter("Toy", "are written too", write_toy, "toy", "text/plain")


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.setattr(
        "trigpoint_ml.labels.formats.registry.FORMATS", {"toy": FormatEntry(__name__)} | FORMATS
    )


def test_a_registered_format_is_written_and_found_in_a_folder(toy, tmp_path):
    (tmp_path / "in.csv").write_text("image,landmark,x,y\na.png,Head,10,20.5\n")
    text = convert_labels(read_labels(tmp_path / "in.csv", HIP), "toy", HIP, None, pytest.fail)
    assert text == "TOY\na.png head 10 20.5\n"

    save(text, tmp_path / "folder" / "points.toy")
    (label,) = read_labels(tmp_path / "folder", HIP)
    assert (label.image, label.landmark, label.point) == ("a.png", "head", (10, 20.5))


def test_a_registered_format_gets_the_checks_of_every_other(toy, tmp_path):
    (tmp_path / "a.toy").write_text("TOY\na.png nek 10 20\n")
    with pytest.raises(InputError, match="did you mean 'neck'"):
        read_labels(tmp_path / "a.toy", HIP)


def test_the_choices_of_commands_and_routes_are_the_formats_that_can_be_written():
    assert list(Format) == list(writers())
    assert "slicer-ras" in writers()
    assert "medimarker" not in writers()
