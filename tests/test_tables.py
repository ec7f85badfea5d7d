import re

import numpy as np
import pandas as pd
import pytest

from mklopt import tables

HOSTILE = pd.DataFrame({"=cost": [-1.5]}, pd.Index(["=1+<b>_a|$x$ 5%\n"], name="solver"))
RENDERERS = [tables.to_text, tables.to_html, tables.to_markdown, tables.to_latex]


def line(text, number):
    """One line, without the spaces that line its columns up."""
    return " ".join(text.splitlines()[number].split())


def test_names_stay_text_in_every_export():
    assert tables.to_csv(HOSTILE) == "solver,'=cost\n\"'=1+<b>_a|$x$ 5%\n\",-1.5\n"
    assert line(tables.to_markdown(HOSTILE), 2) == r"| =1+&lt;b&gt;\_a\|\$x\$ 5%\\n | -1.5 |"
    latex = r"=1+\ensuremath{<}b\ensuremath{>}\_a\textbar{}\$x\$ 5\%\textbackslash{}n & -1.5 \\"
    assert line(tables.to_latex(HOSTILE), 4) == latex
    assert "=1+&lt;b&gt;" in tables.to_html(HOSTILE)
    assert len(tables.to_text(HOSTILE).splitlines()) == 2


def test_a_latex_row_never_starts_with_an_option_of_the_line_break():
    latex = tables.to_latex(pd.DataFrame({"name": ["[1]", "*"]}))
    assert [line(latex, 4), line(latex, 5)] == [r"{[}1] \\", r"{*} \\"]


@pytest.mark.parametrize("render", RENDERERS)
def test_names_that_look_like_numbers_are_left_alone(render):
    assert re.search(r"007.*1e3", render(pd.DataFrame({"name": ["007", "1e3"]})), re.DOTALL)


def test_text_stands_to_the_left_and_numbers_to_the_right():
    table = pd.DataFrame({"solver": ["smo", "newton"], "time": [0.25, np.nan]})
    assert tables.to_text(table) == "solver  time\nsmo     0.25\nnewton     -"
    assert re.findall("text-align: (left|right)", tables.to_html(table)) == ["left", "right"] * 3


@pytest.mark.parametrize("render", RENDERERS)
def test_a_table_without_rows_keeps_its_columns(render):
    assert "solver" in render(HOSTILE[:0])
    assert tables.to_latex(HOSTILE[:0]).startswith(r"\begin{tabular}{lr}")
