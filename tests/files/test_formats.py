"""The same data is the same in every format, encoding and layout; and what is in doubt is refused with its cause."""

import bz2
import gzip
import lzma
from pathlib import Path

import arff
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file

import mklopt
from mklopt.files import Source
from mklopt.formulations import SKM, SparseInverseCovariance, SparsePCA
from mklopt.recipe import Recipe

rng = np.random.default_rng(0)
X = rng.normal(size=(30, 6)).round(4)
Y = np.where(X[:, 0] + X[:, 1] > 0, 1, -1)
IDS = [f"s{i}" for i in range(30)]
TABLE = pd.DataFrame(X, columns=list("abcdef")).assign(label=Y)
CSV = TABLE.to_csv(index=False).encode()
K = (X[:8] @ X[:8].T + np.eye(8)).round(6)
NAMED = pd.DataFrame(K, IDS[:8], IDS[:8])


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def file(content, name="data.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def as_arff(table):
    kinds = [
        (name, "REAL" if column.dtype.kind in "if" else sorted({*column.dropna()})) for name, column in table.items()
    ]
    return arff.dumps({"relation": "r", "attributes": kinds, "data": table.to_numpy(object).tolist()})


def workbook(path, **sheets):
    with pd.ExcelWriter(path) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)


WRITERS = {
    "data.csv.gz": lambda path: path.write_bytes(gzip.compress(CSV)),
    "data.csv.bz2": lambda path: path.write_bytes(bz2.compress(CSV)),
    "DATA.CSV.XZ": lambda path: path.write_bytes(lzma.compress(CSV)),
    "data.txt": lambda path: TABLE.to_csv(path, sep="\t", index=False, encoding="utf-16", decimal=","),
    "savetxt.txt": lambda path: np.savetxt(path, TABLE, header=" ".join(TABLE)),
    "label first.csv": lambda path: np.savetxt(path, np.c_[Y, X], delimiter=",", header="label,a,b,c,d,e,f"),
    "data.xlsx": lambda path: TABLE.to_excel(path),
    "with notes.xlsx": lambda path: workbook(path, notes=pd.DataFrame({"About": ["A trial."]}), rows=TABLE),
    "data.parquet": TABLE.to_parquet,
    "indexed.parquet": TABLE.set_axis(IDS).to_parquet,
    "data.arff": lambda path: path.write_text(as_arff(TABLE)),
    "data.mat": lambda path: savemat(path, {"X": X, "Y": Y[:, None]}),
    "transposed.mat": lambda path: savemat(path, {"fea": X.T, "gnd": Y}),
    "sparse.mat": lambda path: savemat(path, {"data": sparse.csc_array(X), "labels": Y}),
    "data.npz": lambda path: np.savez(path, X=X, y=Y),
    "data.svm": lambda path: dump_svmlight_file(X, Y, str(path), zero_based=False),
    "ranked.svm": lambda path: dump_svmlight_file(X, Y, str(path), query_id=np.arange(30) // 10),
}


def optimum(path):
    return mklopt.solve(Recipe(SKM).pose(Source(path).read(raw=True))[0], tol=1e-9).primal


@pytest.mark.parametrize("name", WRITERS)
def test_a_table_has_the_same_optimum_in_every_format(name, tmp_path):
    WRITERS[name](tmp_path / name)
    assert optimum(tmp_path / name) == pytest.approx(optimum(file(CSV)), rel=1e-8)


def test_text_and_gaps_are_the_same_in_every_format(tmp_path):
    sheet = TABLE.assign(a=TABLE["a"].where(X[:, 0] < 1), b=np.resize(["red wine", "tea", None, "tea", "ale"], 30))
    sheet.to_excel(tmp_path / "data.xlsx", index=False)
    sheet.astype({"a": "Float64", "b": "category"}).to_parquet(tmp_path / "data.parquet")
    file(as_arff(sheet), "data.arff")
    expected = optimum(file(sheet.to_csv(index=False)))
    for name in ("data.xlsx", "data.parquet", "data.arff"):
        assert optimum(tmp_path / name) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["Größe", "durée", "bénin", "malin"]),
        ("cp1252", ["µg", "°C", "yes", "no"]),
        ("utf-16", ["Größe", "рост", "良性", "悪性"]),
        ("utf-8-sig", ["Größe", "рост", "良性", "悪性"]),
        ("cp1252", ["€", "£", "café", "thé"]),
        ("utf-16-le", ["a", "b", "yes", "no"]),
        ("cp932", ["年齢（歳）", "最高血圧", "良性", "悪性"]),
    ],
)
def test_the_encoding_is_found(encoding, words):
    table = TABLE[["a", "b"]].set_axis(words[:2], axis=1).assign(label=np.where(Y > 0, *words[2:]))
    data = Source(file(table.to_csv(sep=";", index=False).encode(encoding))).read()
    assert [*data.columns, *sorted({*data.y}, key=words.index)] == words


@pytest.mark.parametrize(("encoding", "name"), [("cp1251", "возраст"), ("gb18030", "年龄"), ("cp1253", "ηλικία")])
def test_other_code_pages_need_their_name(encoding, name):
    path = file(TABLE.rename(columns={"a": name}).to_csv(index=False).encode(encoding))
    with pytest.raises(ValueError, match="--encoding"):
        Source(path).read()
    assert Source(path, encoding=encoding).read().columns[0] == name


@pytest.mark.parametrize(("name", "kind"), [("a.rds", "an R data file"), ("a.SAV", "SPSS"), ("a.h5ad.gz", "HDF5")])
def test_other_formats_are_refused_by_name(name, kind):
    with pytest.raises(ValueError, match=kind):
        Source(file(b"\0\1\2", name)).read()


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.arff", "a.mat", "a.npz", "a.csv.xz"])
def test_a_file_that_is_not_what_its_name_says(name):
    with pytest.raises(ValueError, match=f"{name} (can't be read as|is not a whole)"):
        Source(file(CSV, name)).read()


def test_two_sheets_of_data_need_a_choice(tmp_path):
    workbook(tmp_path / "a.xlsx", train=TABLE[:20], test=TABLE[20:])
    with pytest.raises(ValueError, match=r"'train', 'test'.*--sheet"):
        Source(tmp_path / "a.xlsx").read()
    assert Source(tmp_path / "a.xlsx", sheet="Test").read().X.tolist() == X[20:].tolist()


@pytest.mark.parametrize(
    ("corner", "names"),
    [
        ("gene", [1001, 1002, 1007, 1003, 1010, 1020]),
        ("#OTU ID", [31, 4, 15, 9, 26, 5]),
        (None, [400, 402, 404, 406, 408, 410]),
        (None, [850.5, 852.1, 853.9, 856.0, 858.8, 860.3]),
        (None, [1, 2, 3, 4, 5, 6]),
    ],
)
def test_a_header_of_numbers(corner, names):
    table = pd.DataFrame(X, pd.Index(IDS, name=corner), names)
    data = Source(file(table.to_csv(index=bool(corner)))).read(labelled=False)
    assert (data.X.tolist(), data.columns) == (X.tolist(), [*map(str, names)])


def test_a_first_row_that_may_be_a_header_needs_a_word():
    path = file(lines([[3, 1, 2, 0, -1, -2], *X]))
    with pytest.raises(ValueError, match="--header yes or --header no"):
        Source(path).read(labelled=False)
    assert [len(Source(path, header=header).read(labelled=False)) for header in (True, False)] == [30, 31]


@pytest.mark.parametrize("classes", [("Y", "N"), ("target", "decoy"), ("class", "other")])
def test_a_class_with_a_targets_name_is_no_header(classes):
    labels = np.resize(classes, 30)
    data = Source(file(lines([*row, label] for row, label in zip(X, labels, strict=True)))).read()
    assert (data.X.tolist(), data.y.tolist()) == (X.tolist(), labels.tolist())


def test_libsvm_as_other_programs_write_it():
    data = Source(file("  1e0 qid:3 1:0.5 3:2 # first\n\t-1.0E+00 qid:3 2:1\n", "a.txt")).read()
    assert (data.X.toarray().tolist(), data.y.tolist()) == ([[0, 0.5, 0, 2], [0, 0, 1, 0]], [1, -1])
    with pytest.raises(ValueError, match="multilabel"):
        Source(file("1,3 1:0.5\n2 2:1\n", "a.txt")).read()


@pytest.mark.parametrize("formulation", [SparseInverseCovariance, SparsePCA])
def test_libsvm_features_that_count_from_one_make_a_covariance(formulation, tmp_path):
    WRITERS["data.svm"](tmp_path / "a.svm")
    problem, _ = Recipe(formulation).pose(Source(tmp_path / "a.svm").read(labelled=False))
    assert pytest.approx(np.corrcoef(X.T)) == problem.S and [*problem.names] == [1, 2, 3, 4, 5, 6]


def test_libsvms_precomputed_form_is_a_kernel():
    order = [2, 0, 1, 3, 7, 5, 6, 4]
    rows = ([Y[i], f"0:{i + 1}", *(f"{j + 1}:{value}" for j, value in enumerate(K[i]))] for i in order)
    data = Source(file(lines(rows, " "), "a.txt")).read()
    assert (data.kernels["kernel"].tolist(), data.y.tolist()) == (K[np.ix_(order, order)].tolist(), Y[order].tolist())


WITH_IDS = {
    "row ids only": NAMED.to_csv(header=False),
    "column ids only": NAMED.to_csv(index=False),
    "R's column names": NAMED.set_axis([f"V{j + 1}" for j in range(8)], axis=1).to_csv(),
    "R's row numbers": NAMED.set_axis(range(1, 9)).to_csv(),
    "pandas' column names": NAMED.set_axis(range(8), axis=1).to_csv(),
    "pandas' index": NAMED.reset_index(drop=True).to_csv(),
    "comments": "# A kinship matrix\n# of 8 samples\n" + NAMED.to_csv(sep="\t"),
    "a count above": "8\n" + NAMED.to_csv(sep=" ", header=False),
    "lower, with zeros": NAMED.where(np.tri(8) > 0, 0).to_csv(),
    "upper, with zeros": NAMED.where(np.tri(8).T > 0, 0).to_csv(),
    "lower, with gaps": NAMED.where(np.tri(8) > 0).to_csv(),
    "upper, with gaps": NAMED.where(np.tri(8).T > 0).to_csv(),
    "ragged": "8\n" + lines(([IDS[i], *K[i, : i + 1]] for i in range(8)), "\t"),
}
WITHOUT_IDS = {
    "bare": lines(K, " "),
    "a count above": "8\n" + lines(K, "\t"),
    "R's names": pd.DataFrame(K, range(1, 9), [f"V{j + 1}" for j in range(8)]).to_csv(),
    "ragged lower": lines((K[i, : i + 1] for i in range(8)), "\t"),
    "ragged upper": lines(K[i, i:] for i in range(8)),
}


@pytest.mark.parametrize("name", WITH_IDS)
def test_a_kernel_with_ids_however_it_was_saved(name):
    labels = file(pd.Series(Y[:8], IDS[:8], name="label")[::-1].to_csv(), "labels.csv")
    data = Source(kernel={"k": file(WITH_IDS[name])}, labels=labels).read()
    assert (data.kernels["k"].tolist(), data.ids, data.y.tolist()) == (K.tolist(), IDS[:8], Y[:8].tolist())


@pytest.mark.parametrize("name", WITHOUT_IDS)
def test_a_kernel_without_ids_however_it_was_saved(name):
    data = Source(kernel={"k": file(WITHOUT_IDS[name])}, labels=file(lines(Y[:8, None]), "labels.csv")).read()
    assert (data.kernels["k"].tolist(), data.y.tolist()) == (K.tolist(), Y[:8].tolist())


@pytest.mark.parametrize("slip", [-1.02 * np.eye(8), 0.01 * np.tri(8, k=-1)], ids=["indefinite", "asymmetric"])
def test_a_slightly_wrong_kernel_is_repaired_only_if_asked(slip):
    files = {"kernel": {"k": file(lines(K + slip))}, "labels": file(lines(Y[:8, None]), "labels.csv")}
    with pytest.raises(ValueError, match="--repair-kernels"):
        Recipe(SKM).pose(Source(**files).read())
    data = Source(**files, repair_kernels=True).read()
    change = np.linalg.norm(data.kernels["k"] - K - slip) / np.linalg.norm(K + slip)
    assert 0 < change < 0.01 and f"{100 * change:.2g}%" in data.notes[0]
    assert mklopt.solve(Recipe(SKM).pose(data)[0]).status == "optimal"


def test_distances_are_not_repaired():
    distances = np.linalg.norm(X[:, None] - X, axis=2)
    with pytest.raises(ValueError, match="distances"):
        Source(kernel={"k": file(lines(distances))}, repair_kernels=True).read(labelled=False)


def test_only_the_shared_samples_are_kept_if_asked():
    kernels = {"a": file(NAMED.iloc[1:, 1:].to_csv(), "a.csv"), "b": file(NAMED.iloc[6::-1, :7].to_csv(), "b.csv")}
    labels = file(pd.Series(Y, IDS, name="label").drop("s3").to_csv(), "labels.csv")
    with pytest.raises(ValueError, match="--shared-samples"):
        Source(kernel=kernels, labels=labels).read()
    data, kept = Source(kernel=kernels, labels=labels, shared_samples=True).read(), [1, 2, 4, 5, 6]
    assert data.kernels["a"].tolist() == data.kernels["b"].tolist() == K[np.ix_(kept, kept)].tolist()
    assert data.y.tolist() == Y[kept].tolist() and "'s7'" in data.notes[0]


def test_views_are_aligned_by_id(tmp_path):
    table = TABLE.set_axis(IDS)
    table[["d", "e", "f"]][::-1].to_parquet(tmp_path / "two.parquet")
    views = {"one": file(table[["a", "b", "c", "label"]].to_csv()), "two": tmp_path / "two.parquet"}
    data = Source(view=views).read()
    assert (data.X.tolist(), data.y.tolist(), data.views["two"]) == (
        X.tolist(),
        Y.tolist(),
        ["two:d", "two:e", "two:f"],
    )
    with pytest.raises(ValueError, match="only one of"):
        Source(view=views | {"three": file(TABLE[["d", "e"]].to_csv(index=False), "three.csv")}).read()


@pytest.mark.parametrize(
    "ids", [rng.choice(10**6, 30, replace=False), np.arange(1, 31), IDS], ids=["MRN", "count", "text"]
)
@pytest.mark.parametrize("index", [False, True])
def test_tables_are_lined_up_by_a_column_that_they_share(ids, index):
    table = TABLE.assign(patient=ids)
    shuffled = table.sample(frac=1, random_state=0).reset_index(drop=True)
    left = file(table[["a", "patient", "b"]].to_csv(index=index), "left.csv")
    right = file(shuffled[["c", "patient"]].to_csv(index=index), "right.csv")
    labels = file(shuffled[::-1].reset_index()[["label", "patient"]].to_csv(index=index), "labels.csv")
    for source, width in ((Source(view={"l": left, "r": right}, labels=labels), 3), (Source(left, labels=labels), 2)):
        data = source.read()
        assert np.array_equal(data.X, X[:, :width]) and np.array_equal(data.y, Y)


@pytest.mark.parametrize(
    "count", [[*range(1, 21), *range(20, 60)], [*range(1, 21), None, *range(22, 61)], np.arange(2, 62) // 2]
)
def test_a_count_with_slips_is_no_silent_feature(count):
    path = file(pd.concat([TABLE, TABLE]).assign(No=count).to_csv(index=False))
    with pytest.raises(ValueError, match="follow the rows"):
        Source(path).read(raw=True)


def test_hours_of_the_day_are_no_count():
    path = file(pd.concat([TABLE] * 4).assign(hour=np.arange(120) % 24).to_csv(index=False))
    assert "hour" in Source(path).read().columns


def test_a_count_in_an_array_is_refused():
    savemat("data.mat", {"X": np.c_[X, np.arange(1, 31)], "y": Y})
    with pytest.raises(ValueError, match="column 7 of 7: it only counts"):
        Source(Path("data.mat")).read()


@pytest.mark.parametrize("corner", ["Gene Symbol", "ID_REF", "symbol"])
def test_numbered_samples_above_counts_are_a_header(corner):
    counts = pd.DataFrame(rng.integers(0, 3000, (30, 4)), pd.Index(IDS, name=corner), [1001, 1002, 1005, 1003])
    assert Source(file(counts.to_csv())).read(labelled=False).columns == ["1001", "1002", "1005", "1003"]


def test_a_first_row_with_gaps_is_no_title():
    rows = TABLE[["a", "b", "c", "label"]].to_csv(index=False, header=False)
    assert len(Source(file(",,0.64,1\n" + rows)).read(raw=True)) == 31


def test_measurements_below_a_limit_are_no_categories():
    level = [f"{value:.2f}" if value > 0.4 else "<0.4" for value in X[:, 2]]
    with pytest.raises(ValueError, match="4' is not a finite number"):
        Source(file(TABLE.assign(level=level).to_csv(index=False))).read(raw=True)


@pytest.mark.parametrize("index", ["label", ["id", "site"]])
def test_a_parquet_index_keeps_its_names(index):
    table = TABLE.assign(id=IDS, site=["u", "v"] * 15).set_index(index)
    table.to_parquet("data.parquet")
    ours, as_text = (Source(path).read(raw=True) for path in (Path("data.parquet"), file(table.to_csv())))
    assert ours.columns == as_text.columns and ours.ids == IDS and np.array_equal(ours.y, Y)


def test_arff_dates_are_text():
    text = '@relation r\n@attribute x real\n@attribute day DATE "yyyy-MM-dd"\n@attribute class {a,b}\n@data\n'
    data = Source(file(text + "0.5,2020-01-01,a\n1.5,2020-01-02,b\n" * 2, "data.arff")).read(raw=True)
    assert data.text_places == [1]
