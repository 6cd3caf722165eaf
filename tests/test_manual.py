"""The manual's links resolve, and the tutorial's images can be drawn."""

import re
from pathlib import Path

import pytest

from examples.draw_images import draw_images
from harness.service import trigpoint

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def links(page):
    """The file and the anchor of each relative link or picture."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """GitHub makes an anchor from a heading: lower case, no punctuation, and hyphens for spaces."""
    headings = re.findall(r"^#+ (.+)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_pictures_resolve(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_every_page_and_picture_is_linked():
    linked = {file for page in PAGES for file, _ in links(page) if file != page}
    assert {*(ROOT / "docs").glob("*.md"), *(ROOT / "docs/images").iterdir()} - linked == set()


def test_the_tutorials_labels_belong_to_its_images(tmp_path):
    draw_images(tmp_path, labelled=1, new=1)
    for name, image in (("first", "head-001.dcm"), ("more", "head-002.dcm")):
        labels, images = tmp_path / f"{name}.csv", tmp_path / name
        table = trigpoint("measure", labels, "--protocol", "ceph19", "--images", images).stdout
        assert re.search(rf"^{image},OVERJET,[-\d.]+,mm,", table, flags=re.MULTILINE)
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["head-000.dcm"]


def test_the_files_that_the_programmers_pages_name_exist():
    tracked = [
        str(path)
        for top in ("frontend/src", "harness", "ml", "server", "tests", "worker")
        for path in (ROOT / top).rglob("*")
    ]
    text = prose(ROOT / "docs/architecture.md") + prose(ROOT / "docs/development.md")
    named = re.findall(r"`([\w/]+/\w+\.py)`", text)
    assert len(named) > 20
    assert [name for name in named if not any(path.endswith(f"/{name}") for path in tracked)] == []
