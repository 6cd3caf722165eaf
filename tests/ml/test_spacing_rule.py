from dataclasses import replace
from itertools import combinations

import pytest

from harness.dicoms import dicom_facts
from trigpoint_ml.errors import InputError
from trigpoint_ml.geometry import Spacing
from trigpoint_ml.imaging.header import Header
from trigpoint_ml.imaging.spacing import choose_spacing, spacing_of, spacing_on_ruler, spacing_when_sent_again

# The sources are spelt out, since databases hold them.
GIVEN = Spacing(0.1, 0.1, "given with the upload")
LABELS = Spacing(0.2, 0.2, "given in the labels")
FILE = Spacing(0.3, 0.3, "ImagerPixelSpacing, at the detector")
RULER_IN_LABELS = Spacing.from_labels(0.4, 0.4, "ruler")
RULER = Spacing(0.5, 0.5, "measured on a ruler by admin")
CALIBRATED = Spacing(0.3, 0.3, "PixelSpacing, calibrated")


def header(spacing=None, aspect=1):
    return Header(200, 100, 1, spacing, dicom_facts(pixel_aspect=aspect))


@pytest.mark.parametrize(
    ("less", "more"), list(combinations([None, GIVEN, LABELS, FILE, RULER_IN_LABELS, RULER], 2))
)
def test_the_more_trusted_spacing_wins_in_either_order(less, more):
    assert choose_spacing(less, more) == choose_spacing(more, less) == more


@pytest.mark.parametrize("first", [GIVEN, LABELS, RULER])
def test_a_spacing_is_corrected_by_another_of_its_kind(first):
    second = replace(first, x=0.7, y=0.7)
    assert spacing_of(header(first), second) == second


def test_the_same_numbers_again_change_nothing():
    assert spacing_of(header(GIVEN), Spacing.from_labels(0.1, 0.1)) == GIVEN


def test_one_number_is_the_width_of_a_pixel_that_is_not_square():
    assert spacing_of(header(aspect=2), GIVEN) == replace(GIVEN, y=0.2)
    assert spacing_of(header(aspect=2), Spacing.from_labels(0.1, 0.3)).y == 0.3


@pytest.mark.parametrize(
    ("held", "stated_before", "stated", "given", "wanted"),
    [
        (RULER, FILE, FILE, None, RULER),
        (RULER, None, None, GIVEN, RULER),
        (RULER, FILE, None, None, RULER),
        (RULER, FILE, CALIBRATED, None, CALIBRATED),
        (RULER, None, FILE, GIVEN, FILE),
        (FILE, FILE, None, GIVEN, FILE),
        (FILE, CALIBRATED, CALIBRATED, None, CALIBRATED),
    ],
    ids=["same file", "same picture", "stripped", "corrected", "added", "stripped and given", "read better"],
)
def test_an_image_sent_again(held, stated_before, stated, given, wanted):
    assert spacing_when_sent_again(header(held), stated_before, header(stated), given) == wanted


def test_a_corrected_aspect_undoes_a_ruler_and_reshapes_a_given_spacing():
    assert spacing_when_sent_again(header(RULER), None, header(aspect=2), None) is None
    assert spacing_when_sent_again(header(GIVEN), None, header(aspect=2), None) == replace(GIVEN, y=0.2)


@pytest.mark.parametrize("image", [header(aspect=2), header(Spacing(1, 2, "PixelSpacing"))])
def test_a_ruler_keeps_the_shape_of_the_pixels(image):
    assert spacing_on_ruler(image, (0, 0), (30, 20), 25, "admin") == replace(RULER, x=0.5, y=1)


def test_two_clicks_on_one_mark_are_refused():
    with pytest.raises(InputError, match="at least 20 pixels apart"):
        spacing_on_ruler(header(), (5, 5), (5, 5), 10, "admin")
