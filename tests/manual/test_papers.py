"""Each paper's claims hold on the generated data of `--quick`, which needs no files."""

import numpy as np
import pytest
from matplotlib.image import imread
from sklearn.metrics import mutual_info_score

from papers import chapelle, lanckriet, lecture, skm, yan, zhang
from papers.common import main, standardised


@pytest.fixture(autouse=True)
def no_outside_data(monkeypatch, tmp_path):
    monkeypatch.setenv("MKLOPT_DATA", str(tmp_path / "absent"))


def quick(part):
    return part(quick=True).table


def test_command_line_prints_tables_and_saves_figures(tmp_path, capsys):
    main("lecture", lecture.PARTS, ["cardinality", "components", "--quick", "--out", str(tmp_path / "figures")])
    printed = capsys.readouterr().out
    assert printed.count("### ") == 2 and "| k | our loading | best of all |" in " ".join(printed.split())
    (figure,) = (tmp_path / "figures").iterdir()
    assert figure.name == "lecture-components.png" and imread(figure).std() > 0.05


def test_command_line_names_what_is_wrong(capsys):
    with pytest.raises(SystemExit, match=r"MKLOPT_DATA.*add --quick"):
        main("lecture", lecture.PARTS, ["senate"])
    with pytest.raises(SystemExit):
        main("lecture", lecture.PARTS, ["house", "--quick"])
    assert "no part 'house': choose from slopes" in capsys.readouterr().err


def test_test_rows_are_scaled_as_the_training_rows():
    train, test = standardised(np.array([[1.0, 7], [5, 7]]), np.array([[9.0, 0]]))
    assert train.tolist() == [[-1], [1]] and test.tolist() == [[3]]


def test_lanckriet_signed_weights_lower_the_optimum():
    table = quick(lanckriet.table).loc["generated"]
    weights = table[lanckriet.KERNELS]
    assert weights.sum(axis=1).to_numpy() == pytest.approx(3, abs=0.02)
    assert weights.loc["QCQP"].min() >= 0 > weights.loc["SDP"].min()
    assert table.loc["SDP", "optimum"] < 0.999 * table.loc["QCQP", "optimum"]
    assert table["gap"].max() <= 1e-6 and table["ours, %"].min() > 75


def test_lanckriet_kernel_is_semidefinite_only_on_the_rows_seen():
    table = quick(lanckriet.transduction).loc["generated"]
    assert table["on those rows"].min() > -1e-6
    assert table.loc["labelled", "on all rows"] < -1e-4


def test_skm_forms_have_one_optimum():
    table = quick(skm.forms)
    assert len(table) == 6 and table["relative distance"].max() < 1e-6


def test_skm_multipliers_are_the_kernel_weights():
    kernels, support, large, both, difference, tight, slack, svm = quick(skm.multipliers)["value"]
    assert 1 < support == large == both < kernels == 39
    assert difference < 1e-4 and tight < 1e-6 and slack > 1e-3 and svm < 1e-6


def test_skm_families_agree():
    table = quick(skm.race)
    assert table["status"].tolist() == ["optimal"] * 4
    assert np.ptp(table["primal"]) <= 1e-6 * table["primal"].max()


def test_simplemkl_keeps_few_kernels_and_all_methods_score_alike():
    optimum, loose = quick(skm.accuracy).loc["generated"], quick(skm.baselines)
    assert optimum["ours, %"] > 75 and 1 <= optimum["ours, kept"] <= 8
    assert len(loose) == 3 and loose["gap"].max() <= 1e-2 and loose["ours, kept"].between(1, 8).all()
    assert loose["accuracy, %"].min() > 75 and np.ptp(loose["accuracy, %"]) < 5


def test_chapelle_scaling_moves_the_margin_but_not_the_criterion():
    table = quick(chapelle.scaling)
    assert (table["M(sK)"] * table.index).to_numpy() == pytest.approx(table.loc[1, "M(sK)"], rel=1e-6)
    assert table["tr(sK) M(sK)"].to_numpy() == pytest.approx(table.loc[1, "tr(sK) M(sK)"], rel=1e-6)
    assert table["test accuracy, %"].nunique() == 1


def test_chapelle_only_the_centred_trace_ignores_a_shift():
    table = quick(chapelle.centring)
    assert np.ptp(table["centred: share"]) < 1e-4 and table["centred: share"].min() > 0.1
    assert table["centred: accuracy, %"].nunique() == 1
    assert table["plain: share"].is_monotonic_decreasing and np.ptp(table["plain: share"]) > 0.3


def test_chapelle_newton_needs_fewer_steps_to_the_optimum_of_the_sdp():
    table = quick(chapelle.newton)
    newton, sdp = (table.xs(solver, level="solver") for solver in ("newton", "clarabel/sdp"))
    assert (table["status"] == "optimal").all() and (newton["iterations"] < sdp["iterations"]).all()
    assert newton["primal"].to_numpy() == pytest.approx(sdp["primal"].to_numpy(), rel=1e-6)


def test_information_gain_is_the_mutual_information():
    counts, y = chapelle.generated_posts(50, seed=0)
    expected = [mutual_info_score(y, column > 0) for column in counts.toarray().T[:30]]
    assert chapelle.information_gain(counts, y)[:30] == pytest.approx(expected, abs=1e-12)


def test_chapelle_a_few_chosen_words_do_as_well_as_all():
    table = quick(chapelle.words)
    (fewest, few, every), accuracy = table.index, table["scaling factors, %"]
    assert fewest < few <= 20 < every and table["gap"].max() <= 1e-3
    assert accuracy[fewest] < accuracy[few] and accuracy[few] > accuracy[every] - 2 > 80


def test_yan_methods_agree_and_only_stored_kernels_take_their_memory():
    table = quick(yan.race).droplevel("rows")
    assert table["status"].tolist() == ["optimal"] * 4
    assert np.ptp(table["primal"]) <= 2e-3 * table["primal"].max()
    stored, *computed = table["peak MB"]
    assert stored > 8e-6 * 50 * 160**2 > 2 * max(computed)


def test_yan_weights_go_from_sparse_to_all_ones():
    table = quick(yan.norms)
    sparsity = table["weights near 0, %"]
    assert sparsity.is_monotonic_decreasing and sparsity["1"] > 10 and sparsity["∞"] == 0
    assert table.loc["∞", "mean weight"] == pytest.approx(1) and table["gap"].max() <= 1e-3
    # Two of the twenty features matter, so sparse weights win.
    for score in ("accuracy, %", "mean over classes, %", "AUC, %"):
        assert table.loc["1", score] > table.loc["∞", score] + 2 > 60


def test_lecture_both_methods_reach_one_optimum():
    table = quick(lecture.slopes)
    direct, blocks = (table.loc[solver, "primal"].to_numpy() for solver in lecture.SOLVERS)
    assert (table["status"] == "optimal").all() and direct == pytest.approx(blocks, abs=25e-6)


@pytest.mark.parametrize("part", [lecture.senate, lecture.stocks])
def test_lecture_graphs_find_the_groups(part):
    table = quick(part)
    assert table["edges"].is_monotonic_increasing and table["edges"].min() > 40 and table["gap"].max() <= 1e-6
    assert table.loc[0.3, "within a group, %"] > 95 and table["of all pairs, %"].max() < 50


def test_lecture_sparse_pca_brackets_the_best_support():
    table = quick(lecture.cardinality)
    assert table["our loading"].to_numpy() == pytest.approx(table["best of all"].to_numpy())
    assert (table["proven bound"] >= table["best of all"] - 1e-12).all()
    assert table["bound above the best, %"].max() < 5


def test_lecture_sparse_components_explain_less_than_ordinary_ones():
    table = quick(lecture.components)
    assert [len(names.split(", ")) for names in table["variables"]] == [5, 2, 2, 1, 1, 1]
    assert (table["sparse, cumulative %"] / table["PCA, cumulative %"]).between(0.8, 1).all()
    variances = np.linalg.eigvalsh(lecture.correlations(quick=True))[:0:-1]
    assert table["PCA, cumulative %"].to_numpy() == pytest.approx(100 * variances.cumsum() / 7, rel=1e-5)


def test_zhang_every_method_learns_the_generated_data():
    pytest.importorskip("torch")
    table = quick(zhang.accuracy).loc["generated"]
    assert table.index.tolist() == [*zhang.METHODS] and table["ours, %"].astype(float).min() > 80


def test_zhang_repeated_rows_with_other_labels_set_a_ceiling():
    Z, z = [[0], [0], [0], [1], [1], [2]], [1, 1, -1, 1, 1, -1]
    assert zhang.best_accuracy(Z, z) == 5 / 6
    assert zhang.best_accuracy(Z, z, [[0], [1], [1]], [-1, 1, -1]) == 4 / 6  # row 0 is misled, and row 1 a tie


def test_zhang_marks_each_figure_of_the_talk_that_is_not_reached(monkeypatch):
    found = {"rows": 1, "accuracy": 85.0, "cpu": 1.0, "settings": []}
    monkeypatch.setattr(zhang, "cell", lambda name, method: found)
    talk = zhang.accuracy(quick=False).table.loc["a8a", "the talk, %"]
    assert talk[["net-10", "net-1000"]].tolist() == ["84.62", "85.43, not reached"]
