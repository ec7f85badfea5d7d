import gzip
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mklopt.files import Source

ROWS = [["a", "b c", "label"], ["1.5", "-2", "yes"], ["0.25", "3e2", "no"], ["7", "4", "yes"], ["8", "0", "no"]]
X = [[1.5, -2], [0.25, 300], [7, 4], [8, 0]]


def text(rows=ROWS, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def with_first_column(header, names):
    return [[*header, *ROWS[0]], *([name, *row] for name, row in zip(names, ROWS[1:], strict=True))]


def quoted(rows):
    return [[f'"{cell}"' for cell in row] for row in rows]


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", labelled=True, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Source(tmp_path / name, **options).read(labelled=labelled)

    return read


SAME = {
    "plain": text(),
    "byte-order mark": "\ufeff" + text(end="\r\n"),
    "old Mac": text(end="\r"),
    "tabs": text(separator="\t"),
    "spaces after commas": text(separator=", "),
    "decimal commas": text(separator=";").replace(".", ","),
    "quoted decimal commas": text(quoted(ROWS)).replace(".", ","),
    "typeset minus": text().replace("-", "−"),
    "Excel's hint": "sep=;\n" + text(separator=";"),
    "title": "Trial 4 of the year\n\n" + text(),
    "padded title": "Trial 4,,\n,,\n" + text(),
    "export details": "Exported,2024-01-01\nRows,4\n\n" + text(),
    "empty rows": text(ROWS[:2]) + ",,\n  \n" + text(ROWS[2:]) + ",,\n,,\n\n",
    "empty last column": text(end=",\n"),
    "pandas index": text(with_first_column([""], "0123")),
    "pandas index twice": text(
        [[str(i or ""), *row] for i, row in enumerate(with_first_column(["Unnamed: 0"], "0123"))]
    ),
    "write.csv": text(quoted(with_first_column([""], "1234"))),
    "write.table": text(quoted(with_first_column([], "1234")), " "),
    "write.csv twice": text(with_first_column(["X"], "1234")),
    "numbered ids": text(with_first_column(["ID"], ["17", "5", "8", "99"])),
    "ids last": text([[*row[1:], row[0]] for row in with_first_column(["PatientId"], "7391")]),
    "named rows": text(with_first_column(["patient"], "wxyz")),
    "target first": text([[row[2], *row[:2]] for row in ROWS]),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_table_is_the_same_however_it_was_saved(read, content):
    data = read(content)
    assert (data.X.tolist(), data.columns, data.y.tolist()) == (X, ["a", "b c"], ["yes", "no", "yes", "no"])


def test_gzip_and_the_letter_case_of_the_target(read):
    assert read(gzip.compress(text().encode()), "DATA.CSV.GZ", target="LABEL").X.tolist() == X


def test_no_row_is_lost_without_a_header(read):
    data = read(text(ROWS[1:]))
    assert (data.X.tolist(), data.columns) == (X, None)
    assert read("1 2\n3 4\n5 6\n", labelled=False).X.tolist() == [[1, 2], [3, 4], [5, 6]]


def test_numbers_can_be_column_names(read):
    assert read(text([["400", "410", "kind"], *ROWS[1:]]), target="kind").columns == ["400", "410"]
    assert read("0,1,2\n5,6,7\n8,9,3\n", labelled=False).X.tolist() == [[5, 6, 7], [8, 9, 3]]


def test_labels_and_flags_keep_their_kind(read):
    assert read("a,y\nTrue,-1\nFalse,+1\n\n").y.tolist() == [-1, 1]
    signed = read("IL−6,y\n1e−1,−1\n2,1\n")
    assert (signed.columns, signed.X.tolist(), signed.y.tolist()) == (["IL−6"], [[0.1], [2]], [-1, 1])
    assert read("a,y\n1,True\n2,False\n").y.tolist() == ["True", "False"]
    assert read("a,b,y\nTrue,true,1\n\nFalse,false,2\n").X.tolist() == [[1, 1], [0, 0]]
    assert read("a,y\n" + "1,AA\n2,Aa\n3,None\n" * 2).y.tolist() == ["AA", "Aa", "None"] * 2


REFUSED = [
    (text().replace("0.25", ""), "row 3, column 'a': the value is missing"),
    ("Title\n\n" + text().replace("3e2", "NA"), "row 5, column 'b c': the value is missing"),
    (text().replace("3e2", "#DIV/0!"), "row 3, column 'b c': '#DIV/0!' is not a finite number"),
    (text(separator=";").replace(".", ",").replace("7", "x"), "row 4, column 'a': 'x'"),
    (text(ROWS[1:]).replace("-2", ""), "row 1, column '2': the value is missing"),
    (text([ROWS[0], ["kg", "m", "-"], *ROWS[1:]]), "row 2.*units"),
    (text().replace("4,yes", "4,"), "row 4, column 'label': the value is missing"),
    (text().replace("4,yes", "4,Yes") + "1,1,yes\n", "row 4, column 'label': 'Yes' is 'yes' in other rows"),
    (text().replace("4,yes", "4,yes,9"), "row 4 has a value in column 4"),
    (text(ROWS + ROWS[1:] * 5) + "1,1,oops\n", "row 26, column 'label': 'oops' stands in this row alone"),
    ("a,y\n1,1\n2,0\n3,x\n4,1\n", "row 4, column 'y': 'x' is not a finite number"),
    (text().replace("b c", "a"), "repeats the names 'a'"),
    (text().replace("b c", ""), "column 2, which has no name"),
    ("a\tb\ty\n1,200\t3\tu\n2,500\t4\tv\n", "may mark decimals or thousands"),
    ("a;b;y\n1,5;1.200;u\n2,5;31;v\n", "row 2, column 'a': '1,5' is not.*none for thousands"),
    ("a;b;y\n1.5;1,200;u\n2.5;31;v\n", "row 2, column 'b': '1,200' is not.*none for thousands"),
    (",20,1\n2.5,31,0\n0.75,12,1\n", "row 1, column '1': the value is missing"),
    ("id,a,y\np,1,5\nq,2,6\nTotal,3,11\n", "row 4: it holds the sums"),
    ("a,b,c\n1,0.5,0\n0.5,1,0\n0,0,1\n", None),
    (text(ROWS[:1]), "no rows of data"),
    ("", "empty"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED)
def test_a_refusal_names_its_cause(read, content, message):
    with pytest.raises(ValueError, match=message or "square and symmetric.*--matrix"):
        read(content, labelled=message is not None)


def test_networks_take_either_orientation_or_a_matrix(read):
    assert read(text(), labelled=False).summary() == "data.csv: 4 samples, 2 variables, column 'label' left out"
    data = read("gene,s1,s2\ng1,1,2\ng2,3,4\ng3,5,6\n", labelled=False, variables="rows")
    assert (data.X.tolist(), data.columns) == ([[1, 3, 5], [2, 4, 6]], ["g1", "g2", "g3"])
    data = read(",u,v\nv,0.5,2\nu,1,0.5\n", labelled=False, matrix=True)
    assert (data.X.tolist(), data.columns) == ([[1, 0.5], [0.5, 2]], ["u", "v"])


def test_libsvm_features_keep_their_numbers(read):
    data = read(gzip.compress(b"+1 1:0.5 3:2\n-1\n-1 2:1e1\n"), "a1a.gz")
    assert (data.X.toarray().tolist(), data.y.tolist()) == ([[0, 0.5, 0, 2], [0, 0, 0, 0], [0, 0, 10, 0]], [1, -1, -1])
    assert "3 samples, 3 variables" in data.summary()
    assert data.features(None, 6).shape == (3, 6)


def test_numpy_files(tmp_path):
    K, y = np.arange(1, 3)[:, None, None] * np.eye(3), ["u", "v", "u"]
    np.savez(tmp_path / "k.npz", K=K, y=y, names=["one", "two"])
    assert Source(tmp_path / "k.npz").read().kernels["two"].tolist() == K[1].tolist()
    np.save(tmp_path / "k.npy", K)
    np.save(tmp_path / "y.npy", y)
    assert Source(tmp_path / "k.npy", labels=tmp_path / "y.npy").read().y.tolist() == y
    np.savez(tmp_path / "s.npz", S=K[1])
    assert Source(tmp_path / "s.npz").read(labelled=False).is_matrix
    np.savez(tmp_path / "short.npz", X=np.ones((3, 2)), y=y, ids=["p", "q"])
    with pytest.raises(ValueError, match="3 rows but 2 ids"):
        Source(tmp_path / "short.npz").read()
    np.savez(tmp_path / "o.npz", X=K[0], y=np.array(y, object))
    with pytest.raises(ValueError, match="pickled"):
        Source(tmp_path / "o.npz").read()


@pytest.mark.parametrize("ids", [["s1", "s2", "007", "s4"], [30, 10, 20, 40], [0, 1, 2, 3]])
@pytest.mark.parametrize("corner", [None, "gene"])
def test_kernels_and_labels_are_aligned_by_id(tmp_path, ids, corner):
    K = pd.DataFrame(np.add.outer([1.0, 2, 4, 8], [1, 2, 4, 8]), pd.Index(ids, name=corner), ids)
    K.to_csv(tmp_path / "a.csv")
    (2 * K).iloc[[2, 0, 3, 1], [3, 2, 1, 0]].to_csv(tmp_path / "b.tsv", sep="\t")
    labels = pd.Series(["u", "v", "v"], K.index[[3, 0, 2]], name="kind")
    labels.to_csv(tmp_path / "y.csv")
    source = Source(kernel={"a": tmp_path / "a.csv", "b": tmp_path / "b.tsv"}, labels=tmp_path / "y.csv")
    data, order = source.read(), [0, 2, 3, 1]  # the row without a label comes last
    assert (data.ids, data.y.tolist()) == ([str(ids[i]) for i in order], ["v", "v", "u"])
    assert data.kernels["a"].tolist() == (data.kernels["b"] / 2).tolist() == K.iloc[order, order].to_numpy().tolist()
    labels.iloc[::-1].to_csv(tmp_path / "y.csv", header=False)
    assert source.read().y.tolist() == ["v", "v", "u"]
    labels.rename_axis("protein").reset_index().iloc[:, ::-1].to_csv(tmp_path / "y.csv", index=False)
    assert source.read().y.tolist() == ["v", "v", "u"]
    (tmp_path / "ids.csv").write_text("id\n" + "\n".join(map(str, ids)))
    with pytest.raises(ValueError, match="has ids but no labels"):
        replace(source, labels=tmp_path / "ids.csv").read()
    K.iloc[:3, :3].to_csv(tmp_path / "b.tsv")
    with pytest.raises(ValueError, match=f"b.tsv lacks the ids '{ids[3]}'"):
        source.read()


def test_a_word_in_two_letter_cases_is_not_two_classes_however_often_each_occurs(read):
    with pytest.raises(ValueError, match="row 4, column 'label': 'No' is 'no' in other rows"):
        read("a,label\n" + "1,yes\n2,no\n3,No\n" * 5)
    assert set(read("a,label\n" + "1,AA\n2,Aa\n3,aa\n" * 5).y) == {"AA", "Aa", "aa"}
