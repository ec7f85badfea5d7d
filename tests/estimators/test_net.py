import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from mklopt.datasets import make_kernel_classification
from mklopt.datasets.regions import make_regions, region_kernels
from mklopt.estimators import LMKLNetClassifier, MKLClassifier
from mklopt.estimators.net_inputs import ERROR, basis_of, choose_landmarks
from mklopt.kernels import Gaussian, KernelBank, Laplacian, Linear

torch = pytest.importorskip("torch")

X, Y, _ = make_kernel_classification(120, 4, 2, classes=3)


def quick(**settings):
    return LMKLNetClassifier(**{"networks": 2, "max_epochs": 4, "landmarks": 40, "random_state": 0} | settings)


def test_a_few_kernels_give_a_thousand():
    kernels = [Gaussian(gamma) for gamma in np.geomspace(1e-3, 10, 1000)] + [
        Linear(),
        Laplacian(),
        Gaussian(columns=[0]),
    ]
    bank = KernelBank(X[:30] * np.geomspace(0.01, 30, 30)[:, None], kernels)
    basis, mixing = basis_of(bank)
    K = bank.matrices()
    assert len(basis) < 30 and {1000, 1001, 1002} < set(basis)
    assert np.abs(np.tensordot(mixing, K[basis], 1) - K).max() < ERROR


def test_the_network_pools_all_kernels_by_their_gates():
    kernels = [*map(Gaussian, np.geomspace(0.05, 1, 40)), Linear()]
    model = quick(kernels=kernels, networks=1).fit(X, Y)
    K = KernelBank(X[model.landmarks_], kernels).against(X).matrices()
    K -= K.mean(axis=1, keepdims=True)
    pooled = np.einsum("im,mil->il", model.gates(X), K / K.std(axis=(1, 2), keepdims=True))
    weights = {name: each[0] for name, each in model._networks["weights"].items()}
    logits = np.maximum(pooled @ weights["g1"] + weights["g1 bias"], 0) @ weights["g2"] + weights["g2 bias"]
    np.testing.assert_allclose(model.predict_proba(X), softmax(logits, axis=1), atol=1e-4)


def test_folding_the_preconditioner_into_the_first_layer_changes_no_answer():
    from mklopt.estimators.net_layers import Networks

    rng = np.random.RandomState(0)
    K = rng.normal(size=(50, 3, 20)) * np.geomspace(1, 100, 20)
    networks = Networks.new(np.eye(3), K.mean(axis=1), 2, (4, 5), 3, rng)
    assert networks.fixed["damping"].min() < 0.5
    torch.testing.assert_close(networks.folded().logits(torch.tensor(K)), networks.logits(torch.tensor(K)))


def test_it_beats_global_mkl_and_finds_the_regions():
    (rows, labels, _), (Z, z, regions) = make_regions(600), make_regions(1000, seed=1)
    model = LMKLNetClassifier(region_kernels(), random_state=0).fit(rows, labels)
    assert model.score(Z, z) > MKLClassifier(region_kernels()).fit(rows, labels).score(Z, z) + 0.04
    assert np.mean(model.gates(Z).to_numpy().argmax(axis=1) == regions) > 0.88


def test_with_defaults_it_is_within_a_point_of_svc():
    rows, labels, _ = make_kernel_classification(1300, 8, 3)
    rows *= np.geomspace(0.01, 100, 8)
    models = LMKLNetClassifier(random_state=0), make_pipeline(StandardScaler(), SVC())
    ours, theirs = (model.fit(rows[:300], labels[:300]).score(rows[300:], labels[300:]) for model in models)
    assert ours > theirs - 0.01


def test_the_seed_alone_decides_the_model():
    state, expected = torch.get_rng_state(), quick().fit(X, Y).predict_proba(X)
    assert torch.equal(state, torch.get_rng_state())
    with torch.no_grad():
        np.testing.assert_array_equal(quick().fit(X, Y).predict_proba(X), expected)
    for same, rows in ((quick(memory=5e4), X), (quick(), sparse.csr_array(X))):
        np.testing.assert_allclose(same.fit(rows, Y).predict_proba(rows), expected, atol=1e-4)
    assert np.abs(quick(random_state=1).fit(X, Y).predict_proba(X) - expected).max() > 1e-2


def test_training_stops_early_and_keeps_the_best_epoch():
    noise = np.random.default_rng(0).permutation(Y)
    model = quick(max_epochs=100).fit(X, noise)
    best = model.history_["validation_brier"].idxmin()
    assert best < model.n_iter_ <= best + model.patience
    np.testing.assert_array_equal(quick(max_epochs=int(best)).fit(X, noise).predict_proba(X), model.predict_proba(X))
    assert quick(max_epochs=12, validation_fraction=0).fit(X, noise).n_iter_ == 12


def test_validation_rows_and_landmarks_respect_the_classes():
    from mklopt.estimators.net_training import held_out

    codes, rng = np.repeat([0, 1, 2], [80, 20, 1]), np.random.RandomState(0)
    held = held_out(codes, 10, 0.1, rng)
    assert [np.bincount(codes[row]).tolist() for row in held] == [[8, 2]] * 10
    assert held.sum(axis=0).tolist() == [1] * 100 + [0]
    assert np.bincount(codes[choose_landmarks(codes, 21, rng)]).tolist() == [10, 10, 1]


def test_saving_and_loading(tmp_path):
    def cosine(A, B):
        return np.cos(A[:, :1] - B[:, 0])

    table, labels = pd.DataFrame(X, columns=list("abcd")), np.array(["low", "middle", "high"])[Y]
    model = quick(kernels=["gaussian", Gaussian(0.3, columns=["b"]), cosine]).fit(table, labels)
    model.save(tmp_path / "net")
    loaded = LMKLNetClassifier.load(tmp_path / "net", known=[cosine])
    np.testing.assert_array_equal(loaded.predict_proba(table), model.predict_proba(table))
    np.testing.assert_array_equal(loaded.predict(table), model.predict(table))
    pd.testing.assert_frame_equal(loaded.gates(table), model.gates(table))
    with pytest.raises(ValueError, match="needs your own 'cosine'"):
        LMKLNetClassifier.load(tmp_path / "net")


def test_a_saved_network_of_format_1_gives_its_old_answers():
    model = LMKLNetClassifier.load(Path(__file__).parents[1] / "stored/version_1/network-of-0.1.0.npz")
    np.testing.assert_allclose(
        model.decision_function([[0.0, 0.0], [1.0, -1.5], [-0.5, 2.0]]),
        [0.277718257, 0.284347812, 0.320029183],
        rtol=1e-6,
    )


def test_the_progress_bar(capsys):
    quick().fit(X, Y)
    assert not capsys.readouterr().err
    quick(progress=True).fit(X, Y)
    assert "LMKL-Net" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learning_rate": 1e30}, "the loss has turned NaN"),
        ({"device": "cuda:99"}, "CUDA device"),
        ({"device": "gpu"}, "device must be"),
        ({"landmarks": 0}, "landmarks must be"),
        ({"validation_fraction": 1}, "must be below 1"),
        ({"hidden": 10**12}, "too large"),
    ],
)
def test_errors_name_their_cause(settings, message):
    with pytest.raises(ValueError, match=message):
        quick(**settings).fit(X, Y)


def test_pytorch_is_needed_only_to_fit(monkeypatch):
    code = "import sys; from mklopt.estimators import LMKLNetClassifier as N; N(); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"pip install 'mklopt\[net\]'"):
        quick().fit(X, Y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks():
    check_estimator(LMKLNetClassifier(networks=1, max_epochs=8))
