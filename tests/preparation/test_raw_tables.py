"""One route from a table as people keep it to a model, and the defaults on that route."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone

import mklopt
from mklopt.cli import main
from mklopt.estimators import (
    MKLClassifier,
    MKLOneClass,
    MKLRegressor,
    Precomputed,
    SparseComponents,
    SparsePrecision,
    SparsePrecisionCV,
)
from mklopt.preparation import learn_columns

rng = np.random.default_rng(0)
N = 120
X = rng.normal(size=(N, 4))
PLAN = rng.choice(["basic", "plus", "max"], N)
SIGNAL = X[:, 0] + 2.0 * (PLAN == "max") - 0.7
LABELS = pd.Series(np.where(SIGNAL + 0.3 * rng.normal(size=N) > 0, "leaves", "stays"), name="label")
SHEET = pd.DataFrame(
    {"age": 40 + 10 * X[:, 0], "plan": PLAN, "bill": np.exp(2 * X[:, 1]), "rare": 1.0 * (X[:, 2] > 1.7), "d": X[:, 3]}
).round(6)
SHEET.loc[[3, 50, 100], "age"] = np.nan
SHEET.loc[[7, 101], "plan"] = None
TRAIN, NEW, Y = SHEET[:90], SHEET[90:], LABELS[:90]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TRAIN.join(Y).to_csv("train.csv", index=False)
    NEW.join(LABELS).to_csv("new.csv", index=False)

    def run(command, status=0):
        code, printed = main(command.split()), capsys.readouterr()
        assert code == status, printed.err
        return printed

    return run


def test_the_command_line_a_study_and_an_estimator_pose_one_problem(run):
    model = MKLClassifier(formulation="skm", tol=1e-8).fit(TRAIN, Y)
    (row,) = json.loads(run("solve train.csv --tol 1e-8 --json").out)
    problem = {"data": "train.csv", "test_data": "new.csv", "formulation": "skm"}
    (studied,) = mklopt.study({"out": "study", "problems": [problem]}).table.to_dict("records")
    assert row["primal"] == pytest.approx(model.result_.primal, rel=1e-7)
    assert studied["primal"] == pytest.approx(model.result_.primal, rel=1e-5)
    assert studied["test_accuracy"] == model.score(NEW, LABELS[90:]) > 0.8


def test_the_command_says_what_it_coded_and_filled_and_predicts_as_the_estimator_does(run):
    said = run("fit train.csv --out model.npz").out
    assert "One-hot coded 1 text column: 'plan'" in said and "Filled 3 missing cells" in said
    printed = run("predict model.npz new.csv")
    assert "Filled 2 missing cells from the training rows" in printed.err
    assert printed.out.split()[1:] == MKLClassifier(formulation="skm").fit(TRAIN, Y).predict(NEW).tolist()


def test_gaps_are_filled_from_the_training_rows_alone():
    model = MKLClassifier().fit(TRAIN, Y)
    filled = NEW.fillna({"age": TRAIN["age"].quantile(0.5, "lower"), "plan": TRAIN["plan"].mode()[0]})
    assert model.decision_function(NEW) == pytest.approx(model.decision_function(filled), abs=1e-12)


def test_text_among_numbers_is_an_error(run):
    spoilt = TRAIN.astype({"d": object})
    spoilt.loc[5, "d"] = "high"
    spoilt.join(Y).to_csv("train.csv", index=False)
    assert "row 7, column 'd': 'high'" in run("solve train.csv", 2).err
    with pytest.raises(ValueError, match="'high'"):
        MKLClassifier().fit(spoilt, Y)


def test_a_network_takes_no_filled_cells(run):
    assert "missing" in run("solve train.csv --formulation sparse-inverse-covariance --drop plan", 2).err


def test_each_kind_of_column_is_scaled_for_what_it_is():
    columns = learn_columns(table := pd.get_dummies(SHEET, dtype=float))
    scaled = pd.DataFrame(columns(table), columns=table.columns)
    assert scaled[["age", "bill", "d"]].std(ddof=0).tolist() == pytest.approx([1, 1, 1])
    assert np.ptp(scaled[["rare", "plan_max"]], axis=0).tolist() == pytest.approx(
        [2**0.5] * 2
    )  # however rare the ones are
    assert abs(scaled["bill"].skew()) < 0.5 < 3 < SHEET["bill"].skew()


def test_a_small_tally_is_not_logged():
    tally = np.minimum(np.random.default_rng(0).geometric(0.4, (500, 1)) - 1.0, 9)
    assert learn_columns(tally)(tally) == pytest.approx((tally - tally.mean()) / tally.std())


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_measurements_among_many_indicators_are_still_standardised(store):
    table = np.c_[1e4 + 300 * X[:, 0], np.eye(40)[np.arange(N) % 40]]
    scaled = sparse.csr_array(learn_columns(store(table))(store(table))).toarray()
    assert (scaled[:, 0].mean(), scaled[:, 0].std()) == pytest.approx((0, 1), abs=1e-9)
    assert np.array_equal(scaled[:, 1:] != 0, table[:, 1:] != 0)


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("width", [3, 100, 5000])
def test_a_view_of_noise_costs_next_to_nothing(width, p):
    draws = np.random.default_rng(1)
    table = draws.normal(size=(500, 5 + width))
    y = table[:, :3].sum(axis=1) + 0.5 * draws.normal(size=500) > 0
    views = {"signal": range(5), "noise": range(5, 5 + width)}
    alone = MKLClassifier(p=p).fit(table[:100, :5], y[:100]).score(table[100:, :5], y[100:])
    assert MKLClassifier(p=p, views=views).fit(table[:100], y[:100]).score(table[100:], y[100:]) > alone - 0.02 > 0.8


@pytest.mark.parametrize("value", [0.0, 20.0])
def test_one_class_notices_a_change_in_a_column_that_was_constant(value):
    model = MKLOneClass().fit(np.c_[X, np.full(N, value)])
    assert model.predict([[0, 0, 0, 0, value], [0, 0, 0, 0, value + 1]]).tolist() == [1, -1]


@pytest.mark.parametrize(
    ("estimator", "y"), [(MKLClassifier(), Y.to_numpy()), (MKLRegressor(), 100 * SIGNAL[:90]), (MKLOneClass(), None)]
)
def test_a_weight_of_0_or_2_equals_dropping_or_repeating_the_row(estimator, y):
    weights, table = np.arange(90) % 3, TRAIN.copy()
    table.loc[0, ["bill", "plan"]] = 1e12, "typo"
    if isinstance(estimator, MKLRegressor):
        y = np.r_[1e9, y[1:]]
    rows, estimator = np.repeat(np.arange(90), weights), clone(estimator).set_params(tol=1e-10)
    weighted = clone(estimator).fit(table, y, sample_weight=weights).result_
    repeated = estimator.fit(table.iloc[rows].reset_index(drop=True), None if y is None else y[rows]).result_
    expected = repeated.decision_function(NEW)
    assert weighted.decision_function(NEW) == pytest.approx(expected, abs=1e-4 * np.abs(expected).max())


def test_fit_and_score_align_labels_by_id():
    ids = [f"s{i}" for i in range(90)]
    table, y = TRAIN.set_axis(ids), Y.set_axis(ids)
    model = MKLClassifier().fit(table, y[::-1])
    assert model.decision_function(NEW) == pytest.approx(MKLClassifier().fit(TRAIN, Y).decision_function(NEW))
    assert model.score(table, y[::-1]) == model.score(table, y) > 0.85


def test_a_kernel_with_the_default_index_never_reorders_the_labels():
    K, shuffled = pd.DataFrame(X[:90] @ X[:90].T), Y.set_axis(rng.permutation(90))
    expected = MKLClassifier("precomputed").fit(K.to_numpy(), Y.to_numpy()).result_.primal
    assert MKLClassifier("precomputed").fit(K, shuffled).result_.primal == pytest.approx(expected)
    assert mklopt.solve(mklopt.formulations.SVM({"k": K}, shuffled)).primal == pytest.approx(expected, rel=1e-5)
    with pytest.raises(ValueError, match="index of X is shuffled"):
        MKLClassifier([Precomputed(K)]).fit(TRAIN.set_axis(shuffled.index), shuffled)


def test_polars_frames_are_read_as_those_of_pandas():
    train, new = (pl.from_pandas(table) for table in (TRAIN, NEW))
    model = MKLClassifier().fit(train, pl.from_pandas(Y))
    expected = MKLClassifier().fit(TRAIN, Y).decision_function(NEW)
    assert model.result_.decision_function(new[new.columns[::-1]]) == pytest.approx(expected)


def test_class_weight_may_name_a_class_that_a_fold_lacks():
    given = MKLClassifier(class_weight={"leaves": 3, "stays": 1, "returns": 2}).fit(TRAIN, Y)
    assert given.result_.primal == MKLClassifier(class_weight={"leaves": 3}).fit(TRAIN, Y).result_.primal
    with pytest.raises(ValueError, match="leafs"):
        MKLClassifier(class_weight={"leafs": 3}).fit(TRAIN, Y)


def edges(model):
    return {*zip(*np.nonzero(np.triu(model.precision_, 1)), strict=True)}


@pytest.mark.parametrize(("n", "p"), [(15, 60), (100, 30), (3000, 20)])
def test_the_default_penalty_finds_no_network_in_noise(n, p, run):
    noise = np.random.default_rng(n).normal(size=(n, p)) * np.geomspace(0.01, 100, p)
    np.savetxt("noise.csv", noise, delimiter=",")
    run("solve noise.csv --formulation sparse-inverse-covariance --out out")
    assert len(pd.read_csv("out/edges.csv")) == len(edges(SparsePrecision().fit(noise))) < 0.01 * p * (p - 1) / 2


CHAIN = np.cumsum(np.random.default_rng(2).normal(size=(200, 8)), axis=1) * np.geomspace(0.01, 100, 8)


def test_the_default_penalty_finds_a_chain():
    assert edges(SparsePrecision().fit(CHAIN)) >= {(j, j + 1) for j in range(7)}


@pytest.mark.parametrize("criterion", ["ebic", "cv"])
def test_the_chosen_penalty_gives_the_chosen_graph(criterion):
    search = SparsePrecisionCV(criterion=criterion).fit(CHAIN)
    assert edges(SparsePrecision(search.penalty_).fit(CHAIN)) == edges(search)


def test_the_ebic_search_passes_a_first_rise():
    """Under one common factor, the first edges cost more than they gain."""
    draws = np.random.default_rng(3)
    samples = draws.normal(size=(100, 1)) + 0.5 * draws.normal(size=(100, 20))
    assert len(edges(SparsePrecisionCV(criterion="ebic").fit(samples))) > 50


@pytest.mark.parametrize("estimator", [SparsePrecision(), SparsePrecisionCV(), SparseComponents()])
def test_a_covariance_is_not_taken_for_samples(estimator):
    with pytest.raises(ValueError, match="covariance"):
        estimator.fit(np.cov(CHAIN.T))


@pytest.mark.parametrize("name", ["Subject", "No", "MRN"])
def test_a_column_that_counts_the_rows_is_no_feature(name, run):
    table = TRAIN.join(Y).sort_values("label")
    table.to_csv("plain.csv", index=False)
    table.insert(2, name, np.arange(1, 91))
    table.to_csv("counted.csv", index=False)
    plain, counted = (json.loads(run(f"solve {file}.csv --json").out)[0]["primal"] for file in ("plain", "counted"))
    assert counted == plain
    table.assign(**{name: 40_000 + np.cumsum(rng.integers(1, 9, 90))}).to_csv("records.csv", index=False)
    assert f"--drop '{name}', or --keep '{name}'" in run("solve records.csv", 2).err
    run(f"solve records.csv --keep {name}")


def test_prices_are_not_classes(run):
    TRAIN.assign(price=(100 * SIGNAL[:90]).round().astype(int) * 100 + 50_000).to_csv("prices.csv", index=False)
    assert "--loss epsilon-insensitive" in run("fit prices.csv --out model.npz", 2).err


def test_the_lasso_reports_names(run):
    TRAIN.assign(y=SIGNAL[:90]).to_csv("amounts.csv", index=False)
    run("solve amounts.csv --formulation lasso --penalty 10 --out out")
    weights = pd.read_csv("out/weights.csv", index_col=0).iloc[:, 0]
    assert {*weights.abs().nlargest(2).index} == {"age", "plan=max"}


def test_views_are_fitted_and_predicted_from_their_own_files(run):
    sheet = SHEET.join(LABELS).set_axis([f"s{i}" for i in range(N)])
    for part, rows in {"train": sheet[:90], "new": sheet[90:]}.items():
        rows[["age", "plan", "label"]].to_csv(f"{part}-a.csv")
        rows[["bill", "rare", "d"]][::-1].to_csv(f"{part}-b.csv")
    run("fit --view a=train-a.csv --view b=train-b.csv --out model.npz")
    run("predict model.npz --view b=new-b.csv --view a=new-a.csv --out predicted.csv")
    views = {"a": ["age", "plan"], "b": ["bill", "rare", "d"]}
    expected = MKLClassifier(formulation="skm", views=views).fit(TRAIN, Y).predict(NEW)
    assert pd.read_csv("predicted.csv", index_col="id").loc[sheet.index[90:], "prediction"].tolist() == [*expected]


@pytest.mark.parametrize(
    "grades", [("1", "2", "A", "B", "C"), ("01", "1", "x", "y", "z"), ("True", "False", "?x", "b", "c")]
)
@pytest.mark.parametrize("header", [True, False])
def test_new_rows_are_read_as_the_training_rows_were(run, grades, header):
    column = np.resize(grades, N)
    table = pd.DataFrame({"x": X[:, 0], "grade": column, "label": np.where(column == grades[0], "yes", "no")})
    table.to_csv("train.csv", index=False, header=header)
    table[:2].drop(columns="label").to_csv("new.csv", index=False, header=header)
    run("fit train.csv --out model.npz")
    assert run("predict model.npz new.csv").out.split() == ["prediction", "yes", "no"]
    table[np.isin(column, grades[:2])].to_csv("test.csv", index=False, header=header)
    problem = {"data": "train.csv", "test_data": "test.csv", "formulation": "svm"}
    assert mklopt.study({"out": "study", "problems": [problem]}).table["test_accuracy"].item() == 1


def test_a_first_column_of_text_is_no_id_in_a_few_new_rows(run):
    TRAIN[["plan", "age"]].join(Y).to_csv("train.csv", index=False)
    pd.DataFrame({"plan": ["basic", "plus", "max"], "age": 40}).to_csv("new.csv", index=False)
    run("fit train.csv --out model.npz")
    assert run("predict model.npz new.csv").out.split() == ["prediction", "stays", "stays", "leaves"]


def test_labels_that_are_one_number_are_not_merged(run):
    TRAIN.assign(label=np.resize(["1.1", "1.10", "1.2"], 90)).to_csv("train.csv", index=False)
    assert "which are one number" in run("solve train.csv", 2).err
    run("solve train.csv --loss epsilon-insensitive")
    TRAIN.assign(label=np.resize(["1", "+1", "1.0", "-1"], 90)).to_csv("train.csv", index=False)
    run("solve train.csv")


def test_columns_labelled_by_numbers_are_matched_by_label():
    spectra = pd.DataFrame(X * [1, 10, 100, 1000], columns=[400, 410, 420, 430])
    model = MKLClassifier().fit(spectra, LABELS)
    assert model.decision_function(spectra.iloc[:, ::-1]) == pytest.approx(model.decision_function(spectra))


def test_intervals_are_categories():
    assert learn_columns(pd.DataFrame({"band": pd.cut(X[:, 0], 3)})).coding.coded_places([0]) == [0, 1, 2]
