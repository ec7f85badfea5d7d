"""The report of a study: means and deviations, a plot of each main measure, and every run."""

import pandas as pd

from mklopt import plots
from mklopt.report.page import picture, render
from mklopt.tables import Tabular

PLOTTED = ("test_accuracy", "test_r2", "test_log_likelihood", "time")


def study_report(study: Tabular, summary: pd.DataFrame, shown: pd.DataFrame, threads: str) -> str:
    pictures = {
        f"{data}: {measure.replace('_', ' ')}": picture(plots.means, rows.droplevel("data"), measure=measure)
        for data, rows in summary.groupby("data", sort=False)
        for measure in PLOTTED
        if measure in rows and rows[measure].notna().any()
    }
    return render("study.html", title="Study", study=study, shown=shown, pictures=pictures, threads=threads)
