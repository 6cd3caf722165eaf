from harness.pages import axe_faults
from tests.cli.test_experiments import run


def test_the_comparison_of_runs_is_accessible_and_fits_a_phone(browser, tmp_path):
    header = "uid,A Uncertainty,A Error,B Uncertainty,B Error,Validation Fold,Testing Fold\n"
    rows = "".join(f"{at},{at},{at},{-at},{at + 1},0,0\n" for at in range(10))
    for part in ("valid", "test"):
        (tmp_path / f"{part}_tip.csv").write_text(header + rows)
    run("compare", tmp_path, "--out", tmp_path / "page.html")

    with browser.new_page(viewport={"width": 400, "height": 800}) as page:
        page.goto((tmp_path / "page.html").as_uri())
        page.get_by_text("Error by bin in figures").click()
        assert page.get_by_role("strong").first.text_content() == "+1.000"
        assert page.evaluate("document.documentElement.scrollWidth") == 400
        assert axe_faults(page) == []
