"""Sending labels to a site, and fetching them."""

from tests.label_files import write_picture
from trigpoint_ml.protocols.protocol import load_protocol

NAMES = load_protocol("ceph19").names
HEADER = "image,landmark,x,y,rater,status"


def export(site, format_="csv", **query):
    return site.admin.get("/api/v1/projects/ceph/export", params={"format": format_, **query})


def saved(response, folder):
    path = folder / response.raise_for_status().headers["content-disposition"].split('"')[1]
    path.write_bytes(response.content)
    return path


def upload(site, content, name="labels.csv", **query):
    return site.admin.post("/api/v1/projects/ceph/labels", files={"file": (name, content)}, params=query)


def table(*rows, header=HEADER):
    return "\n".join([header, *rows])


def full_set(image, rest):
    return [f"{image},{name},{index + 1},5,{rest}" for index, name in enumerate(NAMES)]


def add_picture(site, tmp_path, name, seed):
    content = write_picture(tmp_path / "upload.png", seed=seed).read_bytes()
    site.admin.post("/api/v1/projects/ceph/images", files={"files": (name, content)}).raise_for_status()
