"""A wheel, built from what git tracks and installed away from the checkout."""

import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import httpx
import pytest

from harness.needs import missing, program
from harness.service import Service, open_cases, post, start_with_a_release, wait_for

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def test_an_installed_wheel_serves_its_pages_and_predicts(tiny_model, new_heads, tmp_path):
    if not (ROOT / ".git").exists():
        missing("this is not a git checkout")
    tracked = subprocess.check_output(
        [program("git"), "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True
    )
    for name in filter(lambda name: (ROOT / name).exists(), tracked.splitlines()):
        (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / "source" / name)
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", tmp_path / "source"], check=True)

    venv.create(tmp_path / "venv")
    python = tmp_path / "venv" / "bin" / "python"
    (wheel,) = (tmp_path / "source" / "dist").glob("*.whl")
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel], check=True
    )
    shutil.rmtree(tmp_path / "source")
    # Lends our dependencies. The .pth files among them, which lead to the checkout, are not followed.
    (packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert str(ROOT / "ml") not in subprocess.check_output(
        [python, "-c", "import sys; print(sys.path)"], text=True
    )

    with Service(tmp_path / "home", program=[python.with_name("trigpoint")]) as service:
        admin = start_with_a_release(service, tiny_model)
        script = re.search(r'src="(/assets/[^"]+)"', httpx.get(f"{service.url}/cases/1").text)[1]
        assert "javascript" in httpx.get(service.url + script).headers["content-type"]
        script = re.search(r'src="([^"]+bundle.js)"', httpx.get(f"{service.url}/api/docs").text)[1]
        assert "javascript" in httpx.get(service.url + script).headers["content-type"]
        post(admin, new_heads.paths[0])
        (case,) = wait_for(lambda: open_cases(admin))
        assert len(admin.get(f"/api/v1/cases/{case['id']}").json()["landmarks"]) == 19
