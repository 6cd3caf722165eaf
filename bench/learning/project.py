"""One project of a running service, through its routes. Each step can be repeated after a stop."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from bench.cephalograms import SPACING_MM

Json = dict[str, Any]


@dataclass(frozen=True)
class Project:
    api: httpx.Client
    slug: str

    def call(self, method: str, path: str, **options: Any) -> Any:
        """A path with no slash in front is the project's own."""
        url = f"/api/v1{path}" if path.startswith("/") else f"/api/v1/projects/{self.slug}/{path}"
        answer = self.api.request(method, url, **options)
        if answer.is_error:
            raise SystemExit(f"{method} {url}: {answer.text}")
        return answer.json()

    def listed(self, path: str, **filters: str) -> list[Json]:
        items: list[Json] = self.call("GET", path, params={"limit": 1000, **filters})["items"]
        return items

    def receive(self, images: Sequence[Path]) -> list[Json]:
        """Their cases, once they are predicted."""
        ids = []
        for path in images:
            files = {"files": (path.name, path.read_bytes())}
            ids += self.call("POST", "images", params={"spacing": SPACING_MM}, files=files)["items"][0][
                "case_ids"
            ]
        self._wait_for_jobs()
        # Two of the files are one radiograph, and so one case.
        return [self.call("GET", f"/cases/{case_id}") for case_id in dict.fromkeys(ids)]

    def release(self, number: int, path: str, **request: Any) -> Json:
        """Activates that release, after a POST to `path` has made it if there is none."""
        self._wait_for_jobs()
        if len(self.listed("releases")) < number:
            job = self.call("POST", path, **request)
            self._wait_for_jobs()
            if error := self.call("GET", f"/jobs/{job['id']}")["error"]:
                raise SystemExit(f"{self.slug}, release {number}: {error}")
        release = self.listed("releases")[-number]
        reason = {"reason": "The study activates every round's release."}
        self.call("POST", f"/releases/{release['id']}/activation", json=reason)
        return release

    def download(self, release: Json, target: Path) -> None:
        target.write_bytes(
            self.api.get(f"/api/v1/releases/{release['id']}/archive").raise_for_status().content
        )

    def _wait_for_jobs(self) -> None:
        while self.listed("jobs", state="queued", limit="1") or self.listed(
            "jobs", state="running", limit="1"
        ):
            time.sleep(2)
