import numpy as np
import pydicom
import pytest
from PIL import Image
from scipy.ndimage import center_of_mass, gaussian_filter, map_coordinates

from trigpoint.demo.heads.anatomy import Anatomy, project_landmarks, project_layer
from trigpoint.demo.heads.radiograph import add_obstruction, draw_head, write_heads
from trigpoint.demo.heads.template import LANDMARKS, Layer, Plate, oval
from trigpoint_ml.imaging.reader import read_header, read_pixels

CEPH19 = [
    *("sella", "nasion", "orbitale", "porion", "a_point", "b_point", "pogonion", "menton", "gnathion"),
    *("gonion", "lower_incisor", "upper_incisor", "upper_lip", "lower_lip", "subnasale", "soft_pogonion"),
    *("pns", "ans", "articulare"),
]


@pytest.fixture(scope="module")
def heads():
    return [draw_head(seed) for seed in range(24)]


def test_a_seed_always_gives_the_same_head_and_no_other_does(heads):
    np.testing.assert_array_equal(draw_head(3).pixels, heads[3].pixels)
    assert len({head.points.tobytes() for head in heads}) == len(heads)


def test_landmarks_lie_well_inside_the_image(heads):
    for head in heads:
        assert (head.pixels.shape, head.pixels.dtype, head.points.shape) == ((800, 640), np.uint8, (19, 2))
        assert ((head.points > 20) & (head.points < (620, 780))).all()


def test_angles_vary_about_steiners_norms(heads):
    sella, nasion, _, _, a_point, b_point, *_ = np.array([head.points @ (1, 1j) for head in heads]).T
    sna, snb = (np.angle((sella - nasion) / (point - nasion), deg=True) for point in (a_point, b_point))
    assert sna.mean() == pytest.approx(82, abs=2)
    assert snb.mean() == pytest.approx(80, abs=2)
    assert 1 < (sna - snb).std() < 4


# Offsets in pixels from a landmark: one into the structure that it names, one into what is beside it.
@pytest.mark.parametrize(
    ("name", "brighter", "darker"),
    [
        *[(name, (-3, 0), (3, 0)) for name in ("a_point", "b_point", "pogonion")],
        *[(name, (-3, 0), (3, 0)) for name in ("upper_lip", "lower_lip", "subnasale", "soft_pogonion")],
        ("sella", (0, 15), (0, 0)),
        ("nasion", (-3, -4), (3, 0)),
        ("orbitale", (0, 0), (0, -5)),
        ("porion", (0, -3), (0, 3)),
        ("menton", (0, -3), (0, 3)),
        ("gnathion", (-2, -2), (2, 2)),
        ("gonion", (2, -2), (-2, 2)),
        ("lower_incisor", (-2, 4), (0, -3)),
        ("upper_incisor", (-2, -4), (1, 3)),
        ("pns", (6, 0), (-3, -2)),
        ("ans", (-4, 0), (3, 0)),
        ("articulare", (3, -3), (-3, 3)),
    ],
)
def test_each_landmark_is_on_the_edge_that_defines_it(heads, name, brighter, darker):
    index = CEPH19.index(name)
    contrasts = []
    for head in (head for head in heads if not head.occluded):
        places = head.points[index] + [brighter, darker]
        inside, outside = map_coordinates(head.pixels, places.T[::-1], float, order=1)
        contrasts.append(inside - outside)
    assert np.median(contrasts) > 10


@pytest.mark.parametrize("layer", Layer)
def test_points_and_pixels_go_through_the_same_warp(monkeypatch, layer):
    members = {name: landmark for name, landmark in LANDMARKS.items() if landmark.layer is layer}
    dots = Plate()
    for landmark in members.values():
        dots.fill(oval(landmark.x, landmark.y, 0.6, 0.6), 1)
    monkeypatch.setattr("trigpoint.demo.heads.anatomy._draw_layer", lambda _: Image.fromarray(dots.density))
    anatomy = Anatomy.random(np.random.default_rng(5))
    film, points = (
        project_layer(anatomy, layer, 0.3),
        project_landmarks(anatomy, 0.3),
    )
    for name in members:
        point = points[CEPH19.index(name)]
        left, top = point.astype(int) - 7
        y, x = center_of_mass(film[top : top + 16, left : left + 16])
        np.testing.assert_allclose((left + x, top + y), point, atol=0.25)


def test_a_minority_of_heads_is_occluded(heads):
    assert 2 <= sum(bool(head.occluded) for head in heads) <= 10


@pytest.mark.parametrize("seed", range(6))
def test_an_obstruction_removes_the_detail_at_the_landmarks_that_it_lists(seed):
    random = np.random.default_rng(seed)
    detail, points = random.random((300, 400), np.float32), np.array([[30.0, 250], [340, 40], [200, 150]])
    result, hidden = add_obstruction(detail, points, random)
    remaining = np.abs(result - gaussian_filter(result, 2))
    flat = [remaining[int(y) - 2 : int(y) + 3, int(x) - 2 : int(x) + 3].mean() < 0.05 for x, y in points]
    assert len(hidden) == 1
    assert hidden == tuple(np.flatnonzero(flat))


def test_written_heads_read_back_and_a_rerun_is_the_same(tmp_path):
    (path, drawing), (other, _) = write_heads(tmp_path / "first", [7, 8])
    ((again, _),) = write_heads(tmp_path / "second", [7])
    assert path.name == "head-007.dcm"
    assert again.read_bytes() == path.read_bytes()
    np.testing.assert_allclose(read_pixels(path), drawing.pixels / 255, atol=1e-6)
    header, others = read_header(path), read_header(other).dicom
    assert header.spacing == drawing.spacing
    assert (header.dicom.patient_id, header.dicom.patient_name) == ("SYNTHETIC-007", "Synthetic^007")
    assert header.dicom.sop_instance_uid != others.sop_instance_uid
    assert header.dicom.study_instance_uid != others.study_instance_uid
    assert pydicom.dcmread(path).ImageType[0] == "DERIVED"
