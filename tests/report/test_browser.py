"""The report, in a real browser."""

import shutil

import numpy as np
import pytest

import mklopt
from mklopt.formulations import LocalizedMKL, SparseInverseCovariance
from mklopt.kernels import Gaussian, KernelBank, Linear
from tests.quadratic import NotConvex, Quadratic, Shrink

HOSTILE = "</script><img src=x onerror=alert(1)> $x$"


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("there is no Chromium")
    with api.sync_playwright() as playwright:
        yield (browser := playwright.chromium.launch(executable_path=chromium))
        browser.close()


@pytest.fixture
def opened(browser, tmp_path):
    """Open a comparison's report offline. It must load nothing else, and raise no error or dialog."""
    page, events = browser.new_context(offline=True).new_page(), []
    for event in ("request", "console", "pageerror", "dialog"):
        page.on(event, lambda what: events.append(getattr(what, "url", what)))

    def opened(comparison):
        page.goto((comparison.save(tmp_path) / "report.html").as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        return page

    yield opened
    assert events == [(tmp_path / "report.html").as_uri()]


def test_the_slider_steps_through_the_iterates(opened):
    problems = {"convex": Quadratic([2.0, 4.0]), "other": NotConvex([2.0])}
    page = opened(mklopt.compare(problems, {"fast": Shrink(0.1), "slow": Shrink(0.5)}))
    stepper = page.locator(".stepper").first
    assert stepper.locator("output").first.inner_text() == "4"
    stepper.locator("select").select_option("slow")
    stepper.locator("input").fill("0")
    assert stepper.locator(".weight").all_inner_texts() == ["0.500", "1.00"]
    stepper.locator("input").press("ArrowRight")
    iteration, _, primal, dual, gap = stepper.locator("output").all_inner_texts()
    assert (iteration, primal, dual, gap) == ("2", "6.3125", "5.6875", "9.9e-02")
    assert stepper.locator(".weight").all_inner_texts() == ["0.750", "1.50"]
    assert "gap" not in page.locator(".stepper").last.inner_text()


def test_a_problem_that_is_not_convex_has_conditions_but_no_gap(tmp_path):
    bank = KernelBank([[0.0], [1], [2], [3]], [Gaussian(), Linear()])
    page = (mklopt.compare(LocalizedMKL(bank, [0, 1, 0, 1])).save(tmp_path) / "report.html").read_text("utf-8")
    assert "KKT conditions" in page and "The gap of" not in page


def test_it_has_every_part_and_names_stay_text(opened):
    problem = SparseInverseCovariance([[1, 0.5], [0.5, 1]], names=[HOSTILE, "b"])
    page = opened(mklopt.compare(problem, {HOSTILE: "block-coordinate"}))
    assert page.locator("td").first.inner_text() == HOSTILE
    assert page.locator(".bars .name").inner_text() == f"{HOSTILE} – b"
    assert page.locator("img.formula").count() >= 2 and page.locator("figure").count() == 6
    text = page.locator("body").inner_text()
    assert all(condition.name in text for condition in mklopt.solve(problem).explain().kkt)
    assert f"numpy {np.__version__}" in text and "cores" in text
