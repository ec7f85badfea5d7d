"""The report of a study: means and deviations, a plot of each main measure, and every run."""

import pandas as pd

from mklopt import plots
from mklopt.report.page import picture, render
from mklopt.tables import Tabular

PLOTTED = ("test_accuracy", "test_r2", "test_log_likelihood", "time")


def study_report(study: Tabular, summary: pd.DataFrame, shown: pd.DataFrame, threads: str) -> str:
    sections = {
        data: (_filled(shown.xs(data)), _pictures(rows.droplevel("data")))
        for data, rows in summary.groupby("data", sort=False)
    }
    return render("study.html", title="Study", study=study, sections=sections, threads=threads)


def _filled(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, (table != "-").any()].rename(columns=lambda name: name.replace("_", " "))


def _pictures(rows: pd.DataFrame) -> dict[str, str]:
    measures = [measure for measure in PLOTTED if measure in rows and rows[measure].notna().any()]
    return {each.replace("_", " ").capitalize(): picture(plots.means, rows, measure=each) for each in measures}
