"""The column by which tables of the same samples are lined up, where its name doesn't say that it holds ids."""

from collections.abc import Collection, Sequence

from mklopt.files.counters import whole_and_distinct
from mklopt.files.matrices import are_default
from mklopt.files.table import Table, may_be_ids
from mklopt.files.text import as_ids

LEAST_SHARE = 0.8  # of the shorter list of ids, which the other must hold


def shared_id_column(table: Table, others: Sequence[Table], reserved: Collection[str]) -> str | None:
    """A column with no repeat, whose values another table has as its ids or in a column of the same name."""
    if not others or has_own_ids(table):
        return None
    excluded = {name.casefold() for name in reserved}
    columns = [name for name in table.cells if name.casefold() not in excluded]
    namesakes = [{name.casefold(): name for name in other.cells} for other in others]
    for name in whole_and_distinct(table, columns):
        if not may_be_ids(table.cells[name]):
            continue
        ids = set(as_ids(table.cells[name]))
        for other, names in zip(others, namesakes, strict=True):
            if has_own_ids(other):
                theirs = set(other.ids or ())
            elif table.has_header and name.casefold() in names:
                theirs = set(as_ids(other.cells[names[name.casefold()]]))
            else:
                continue
            if len(ids & theirs) >= LEAST_SHARE * min(len(ids), len(other.cells)):
                return name
    return None


def has_own_ids(table: Table) -> bool:
    """Row numbers under no name, as R and pandas write them, say nothing of the samples."""
    return table.ids is not None and (bool(table.id_name) or not are_default(table.ids))
