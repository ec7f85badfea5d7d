"""The course and the manual: their code runs, and GitHub can read their mathematics."""

import re
import sys
from pathlib import Path
from types import ModuleType

import jupytext
import pytest
from markdown_it import MarkdownIt
from matplotlib import pyplot

ROOT = Path(__file__).parents[2]
COURSE = sorted([*ROOT.glob("formulations/*.md"), *ROOT.glob("solvers/*.md")])
# The tests of extensions run the first three, and the last would download a data set.
LEFT_OUT = ("comparing", "extending", "studies", "datasets")
MANUAL = [page for page in sorted(ROOT.glob("docs/*.md")) if page.stem not in LEFT_OUT]
CODE = re.compile(r"^```python\n(.*?)\n```$", re.DOTALL | re.MULTILINE)
FORMULA = re.compile(r"^\$\$\n.+\n\$\$$|\$[^$\n]+\$", re.MULTILINE)


def plain_text(pieces):
    return "".join({"text": piece.content, "softbreak": "\n"}.get(piece.type, " ") for piece in pieces)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.filterwarnings("error::mklopt.NotOptimalWarning")
@pytest.mark.parametrize(
    "page",
    [page for page in [*COURSE, ROOT / "README.md", *MANUAL] if CODE.search(page.read_text("utf-8"))],
    ids=name_of,
)
def test_the_code_of_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "example", module := ModuleType("example"))
    text = page.read_text("utf-8")
    for block in CODE.finditer(text):
        if "LMKLNetClassifier(" in block[1]:
            pytest.importorskip("torch")
        blank_lines = "\n" * text.count("\n", 0, block.start(1))  # so that a traceback points into the page
        exec(compile(blank_lines + block[1], str(page), "exec"), vars(module))
    pyplot.close("all")


@pytest.mark.parametrize("page", COURSE, ids=name_of)
def test_a_page_is_a_notebook_with_its_figures(page):
    text = page.read_text("utf-8")
    assert [cell.source for cell in jupytext.read(page).cells if cell.cell_type == "code"] == CODE.findall(text)
    assert all((page.parent / figure).is_file() for figure in re.findall(r"!\[.*\]\((.*)\)", text))


@pytest.mark.parametrize("page", COURSE, ids=name_of)
def test_markdown_leaves_each_formula_alone(page):
    """GitHub looks for formulas only after Markdown has taken its escapes and emphasis."""
    text = page.read_text("utf-8")
    blocks = MarkdownIt().enable("table").parse(text)
    left = "\n".join(plain_text(block.children) for block in blocks if block.children)
    assert FORMULA.findall(left) == FORMULA.findall(text)
    assert "$" not in FORMULA.sub("", text)
    assert not re.search(r"[<>]|\\operatorname", "".join(FORMULA.findall(text)))
