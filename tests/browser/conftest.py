"""One server and browser a module, and a project and a clean browser profile a test."""

import re
from dataclasses import dataclass
from importlib.resources import files
from uuid import uuid4

import httpx
import numpy as np
import pytest

from tests import needs
from tests.browser import pages
from tests.dicoms import dicom_bytes, dicom_dataset
from tests.service import Service, stow_request

PASSWORD = "a password for tests"


@dataclass
class Project:
    service: Service
    api: httpx.Client
    slug: str

    def post(self, dicom):
        """By STOW-RS. Gives the new case."""
        self.api.post(f"/dicomweb/{self.slug}/studies", **stow_request(dicom)).raise_for_status()
        cases = self.get(f"projects/{self.slug}/cases?limit=1000")["items"]
        return self.get(f"cases/{max(case['id'] for case in cases)}")

    def post_blank(self, **attributes):
        return self.post(dicom_bytes(dicom_dataset(np.eye(120, 300, dtype=np.uint8), **attributes)))

    def get(self, path):
        return self.api.get(f"/api/v1/{path}").raise_for_status().json()

    def landmarks(self, case):
        return {each["name"]: each for each in self.get(f"cases/{case['id']}")["landmarks"]}

    def visit(self, page, path, role="admin"):
        name = role if role == "admin" else f"{role}-{self.slug}"
        if role != "admin":
            self.service.add_user(name, role, PASSWORD, self.slug)
        page.goto(path)
        pages.log_in(page, name, PASSWORD)

    def review(self, page, case, role="admin"):
        self.visit(page, f"/cases/{case['id']}", role)
        return pages.ReviewPage(page, case)


@pytest.fixture(scope="module")
def browser():
    if not (files("trigpoint_server") / "static" / "index.html").is_file():
        needs.missing("the pages are not built: run `npm ci && npm run build` in frontend/")
    with pages.chromium(needs.program("chromium", "chromium-browser", "google-chrome")) as browser:
        yield browser


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with Service(tmp_path_factory.mktemp("browser") / "home") as service:
        service.add_user("admin", "admin", PASSWORD)
        yield service.start()


@pytest.fixture(scope="module")
def api(server):
    return server.client(server.token("admin"))


@pytest.fixture
def project(server, api):
    slug = f"p{uuid4().hex[:8]}"
    server.run("project", "add", slug, "--protocol", "ceph19")
    return Project(server, api, slug)


@pytest.fixture
def expected_failures():
    """What Chromium may log of failed requests. Every test starts as a stranger, with a 401."""
    return ["401"]


@pytest.fixture
def page(browser, server, expected_failures):
    """Fails the test on an error in the console, or a request to another host."""
    errors, requests = [], []
    with browser.new_context(base_url=server.url, viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(pages.PATIENCE_MS)
        context.on("console", lambda message: message.type == "error" and errors.append(message.text))
        context.on("weberror", lambda error: errors.append(str(error.error)))
        context.on("request", lambda request: requests.append(request.url))
        yield context.new_page()

    expected = re.compile(f"Failed to load resource.*({'|'.join(expected_failures)})")
    assert [error for error in errors if not expected.match(error)] == []
    assert [url for url in requests if not url.startswith(f"{server.url}/")] == []
