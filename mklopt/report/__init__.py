"""report.html: one file that opens offline."""

from mklopt.report.comparison import comparison_report
from mklopt.report.study import study_report

__all__ = ["comparison_report", "study_report"]
