import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import chi2_kernel

from mklopt.kernels import (
    ChiSquared,
    Custom,
    Gaussian,
    HistogramIntersection,
    KernelBank,
    Laplacian,
    Linear,
    Polynomial,
    clip_spectrum,
    default_kernels,
    per_feature,
)


def cubic(A, B):
    product = A @ B.T
    return (product.toarray() if sparse.issparse(product) else product) ** 3


KERNELS = [
    Gaussian(0.3),
    Linear(columns=[3]),
    Polynomial(3, 0.5, 2.0),
    Gaussian(2.0, columns=[0, 1]),
    Laplacian(0.2),
    ChiSquared(0.4),
    Gaussian(0.01),
    HistogramIntersection(),
    Linear(),
    Custom(cubic),
]


def by_definition(A, B):
    return np.array([
        np.exp(-0.3 * cdist(A, B, "sqeuclidean")),
        np.outer(A[:, 3], B[:, 3]),
        (2 + 0.5 * A @ B.T) ** 3,
        np.exp(-2 * cdist(A[:, :2], B[:, :2], "sqeuclidean")),
        np.exp(-0.2 * cdist(A, B, "cityblock")),
        chi2_kernel(A, B, gamma=0.4),
        np.exp(-0.01 * cdist(A, B, "sqeuclidean")),
        np.minimum(A[:, None], B).sum(axis=2),
        A @ B.T,
        cubic(A, B),
    ])  # fmt: skip


def counts(n, d=12, seed=0):
    rng = np.random.default_rng(seed)
    return rng.random((n, d)) * (rng.random((n, d)) < 0.6)


def close(actual, expected, tol=1e-12):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tol * np.abs(expected).max())


def check_operations(bank, K, symmetric=True):
    rng = np.random.default_rng(1)
    weights = rng.random(len(K)) * (np.arange(len(K)) != 2)
    coef = rng.standard_normal((K.shape[2], 2)) * (rng.random((K.shape[2], 1)) < 0.8)
    rows, cols = np.array([5, 0, 3]), np.array([1, 7])
    close(bank.combine(weights), np.tensordot(weights, K, 1))
    close(bank.combine(weights, rows, cols), np.tensordot(weights, K, 1)[np.ix_(rows, cols)])
    for some in (np.array([6, 2, 7]), np.array([2, 6, 7])):
        close(bank.combine(weights, some, some), np.tensordot(weights, K, 1)[np.ix_(some, some)])
    close(bank.apply(weights, coef), np.tensordot(weights, K, 1) @ coef)
    close(bank.products(coef), K @ coef)
    close(bank.products(coef[:, 0], rows), (K @ coef[:, 0])[:, rows])
    if symmetric:
        close(bank.quadratic_forms(coef), ((K @ coef) * coef).sum(axis=(1, 2)))
        close(bank.diagonals, np.diagonal(K, axis1=1, axis2=2))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("memory", [2**29, 8000])
def test_every_operation_matches_the_definitions(layout, memory):
    X, Z = counts(40), counts(9, seed=1)
    bank = KernelBank(layout(X), KERNELS, memory=memory)
    check_operations(bank, by_definition(X, X))
    check_operations(bank.stored(), by_definition(X, X))
    check_operations(bank.against(Z), by_definition(Z, X), symmetric=False)
    kept, rows = np.array([8, 0, 2, 4]), np.arange(39, 9, -1)
    check_operations(bank.take(kept, rows, 2.0), 2 * by_definition(X[rows], X[rows])[kept])


@pytest.mark.parametrize("normalize", [None, "diagonal"])
@pytest.mark.parametrize(("width", "density"), [(12, 1.0), (60, 0.1), (300, 1.0)])
def test_centring_and_shared_products_change_no_value(normalize, width, density):
    """Columns that are mostly one value go through sparse products, and those of long rows are kept."""
    rng = np.random.default_rng(0)
    X, Z = (0.1 + rng.random((n, width)) * (rng.random((n, width)) < density) / 2 for n in (40, 9))
    K, test, new = by_definition(X, X), by_definition(Z, X), np.einsum("mii->mi", by_definition(Z, Z))
    if normalize:
        old = np.einsum("mii->mi", K)
        K, test = K / np.sqrt(old[:, :, None] * old[:, None]), test / np.sqrt(new[:, :, None] * old[:, None])
    bank = KernelBank(X, KERNELS, normalize)
    for m in range(len(K)):
        close(bank[m], K[m])
        close(bank.against(Z)[m], test[m])
    check_operations(bank, K)


def test_stored_kernels_with_many_outputs():
    X, coef = counts(90), sparse.random(90, 16, 0.2, random_state=0).toarray()
    K, test = by_definition(X, X), by_definition(counts(7, seed=1), X)
    bank = KernelBank.from_matrices(K)
    close(bank.quadratic_forms(coef), ((K @ coef) * coef).sum(axis=(1, 2)))
    close(bank.against(test).products(coef), test @ coef)


def test_wide_sparse_rows():
    X = sparse.random(30, 5000, 0.05, random_state=0, format="csr")
    close(KernelBank(X, KERNELS).matrices(), by_definition(X.toarray(), X.toarray()))


@pytest.mark.parametrize("rounded", [False, True])
def test_many_widths_are_exact_to_rounding(rounded):
    X = np.random.default_rng(0).standard_normal((520, 3)) * [0.01, 1, 10]
    X = X.round() if rounded else X
    widths = np.geomspace(1e-4, 100, 12)
    K = np.exp(-widths[:, None, None] * cdist(X, X, "sqeuclidean"))
    bank = KernelBank(X, [Gaussian(width) for width in widths])
    close(bank.combine(np.ones(12)), K.sum(axis=0), 3e-15)
    check_operations(bank, K)


def on_one_column(kernels, A, B):
    def values(kernel):
        x, z = A[:, kernel.columns[0], None], B[:, kernel.columns[0]]
        if isinstance(kernel, Gaussian):
            return np.exp(-kernel.gamma * (x - z) ** 2)
        if isinstance(kernel, Linear):
            return x * z
        return (kernel.offset + kernel.gamma * x * z) ** kernel.degree

    return np.array([values(kernel) for kernel in kernels])


@pytest.mark.parametrize("n", [11, 300])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_kernels_on_one_column_match_the_definitions(n, layout):
    X, Z = 6 * counts(n, 3), 12 * counts(140, 3, seed=1) - 3
    X[:, 1] = 2.5
    templates = [
        Gaussian(0.01),
        Gaussian(9.0),
        Gaussian(50.0),
        Polynomial(1),
        Polynomial(3, 0.1, 0.5),
        Polynomial(2, 1, 0),
        *[Linear()] * 3,
    ]
    kernels = per_feature(templates, 3)
    bank = KernelBank(layout(X), kernels)
    check_operations(bank, on_one_column(kernels, X, X))
    check_operations(bank.against(Z), on_one_column(kernels, Z, X), symmetric=False)


@pytest.mark.parametrize("gamma", [1e-9, 1e-3, 0.1, 3.0, 15.9])
def test_the_expansion_of_a_gaussian_is_exact_to_rounding(gamma):
    X = 1e3 + np.linspace(0, 5, 1100)[:, None]
    Z = 1e3 + np.r_[np.linspace(-8, 13, 50), 1e9, -1e200][:, None]
    kernels, units = per_feature(Gaussian(gamma), 1), np.eye(1100)[:, [0, 300, 550, 1099]]
    with np.errstate(over="ignore"):
        close(KernelBank(X, kernels).products(units), on_one_column(kernels, X, X) @ units, 5e-14)
        close(KernelBank(X, kernels).against(Z).products(units), on_one_column(kernels, Z, X) @ units, 5e-14)


def test_exp_is_accurate_over_its_whole_range():
    X = np.sqrt(np.linspace(0, 299, 4000))[:, None]
    row = KernelBank(X, Gaussian(1.0)).combine([1.0], np.array([0]))[0]
    np.testing.assert_allclose(row, np.exp(-(X[:, 0] ** 2)), rtol=1e-15)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_distances_within_a_far_cluster_are_exact(layout):
    X, widths = counts(30), np.array([1e-15, 0.3])
    X[:12, 0] += 1e7
    bank = KernelBank(layout(X), [Gaussian(width) for width in widths])
    K = np.exp(-widths[:, None, None] * cdist(X, X, "sqeuclidean"))
    close(bank.matrices(), K, 1e-8)  # centring rounds an entry of 1e7 by 1e-9
    close(bank.against(X[5:20]).matrices(), K[:, 5:20], 1e-8)


def test_a_pickled_bank_leaves_out_the_kept_products():
    X = counts(700, 250)
    bank = KernelBank(X, Gaussian(0.02))
    pickled = pickle.dumps(bank)
    assert len(pickled) < 3 * X.nbytes
    close(pickle.loads(pickled)[0], bank[0])


def test_distances_survive_a_large_offset():
    X = counts(20)
    close(KernelBank(X + 1e7, Gaussian(0.3))[0], np.exp(-0.3 * cdist(X, X, "sqeuclidean")), 1e-8)


@pytest.mark.parametrize("normalize", ["trace", "diagonal", "variance"])
def test_normalisation_is_learnt_on_the_training_rows(normalize):
    X, Z = counts(25) + 0.1, counts(8, seed=1) + 0.1
    K, test = by_definition(X, X), by_definition(Z, X)
    old, new = np.diagonal(K, axis1=1, axis2=2), np.diagonal(by_definition(Z, Z), axis1=1, axis2=2)
    if normalize == "diagonal":
        expected = test / np.sqrt(new[:, :, None] * old[:, None])
    else:
        expected = test / (old.sum(1) if normalize == "trace" else old.mean(1) - K.mean((1, 2)))[:, None, None]
    close(KernelBank(X, KERNELS, normalize).against(Z).matrices(), expected)
    check_operations(KernelBank.from_matrices(K, normalize).against(test, new), expected, symmetric=False)


@pytest.mark.parametrize("normalize", ["trace", "diagonal", "variance"])
def test_normalisation_leaves_a_zero_kernel_unscaled_and_scales_a_tiny_one(normalize):
    x = np.arange(1.0, 10.0)
    zero, tiny, plain = KernelBank(
        np.column_stack([0 * x, 1e-17 * x, x]), per_feature(Linear(), 3), normalize
    ).matrices()
    assert not zero.any()
    close(tiny, plain)


def test_tables_are_aligned_by_id():
    K = by_definition(counts(6), counts(6))[:2]
    ids, order = np.array(list("abcdef")), [3, 1, 5, 0, 2, 4]
    first, second = (pd.DataFrame(matrix, ids, ids) for matrix in K)
    bank = KernelBank.from_matrices({"one": first.iloc[:, ::-1], "two": second.iloc[order, order[::-1]]})
    close(bank.matrices(), K)
    close(bank.against({"two": second.iloc[[1, 0], order], "one": first.iloc[:2]}).matrices(), K[:, :2])
    assert bank.names == ["one", "two"]
    with pytest.raises(ValueError, match=r"kernel 1 lacks the ids 'a'"):
        KernelBank.from_matrices([first, second.iloc[1:, 1:]])
    with pytest.raises(ValueError, match=r"repeats the ids 'b'"):
        KernelBank.from_matrices([first, second.rename(index={"a": "b"})])


def test_new_columns_are_matched_by_name():
    X = pd.DataFrame(counts(10, 3), columns=list("uvw"))
    bank = KernelBank(X, [Gaussian(columns=["w", "u"]), Linear(columns="v")])
    close(bank.against(X[["w", "v", "u"]].assign(extra="text")).matrices(), bank.matrices())
    with pytest.raises(ValueError, match="lacks the ids 'w'"):
        bank.against(X[["u", "v"]])


@pytest.mark.parametrize("rounding", [np.float32, np.vectorize(lambda value: float(f"{value:.6g}"))])
def test_rounded_kernels_are_clipped_and_noted(rounding):
    X = counts(30, 3)
    bank = KernelBank.from_matrices([rounding(X @ X.T)])
    assert np.linalg.eigvalsh(bank[0])[0] > -1e-13
    assert "clipped" in bank.notes[0]
    close(bank[0], X @ X.T, 1e-4)
    assert not KernelBank.from_matrices([X @ X.T]).notes


def test_a_rounded_user_function_is_clipped_and_still_predicts():
    X = counts(30, 3)
    bank = KernelBank(X, lambda A, B: (A @ B.T).astype(np.float32))
    assert np.linalg.eigvalsh(bank[0])[0] > -1e-13
    assert "clipped" in bank.notes[0]
    close(bank.against(X[:4])[0], X[:4] @ X.T, 1e-6)


def test_clip_spectrum_is_the_nearest_semidefinite_matrix():
    close(clip_spectrum([[1, 2], [2, 1]]), np.full((2, 2), 1.5))
    assert list(clip_spectrum(pd.DataFrame([[2, 1], [1, 2]], ["a", "b"], ["b", "a"])).columns) == ["a", "b"]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_memory_map_is_never_loaded_whole(tmp_path, dtype):
    X = counts(150, 3)
    K = np.lib.format.open_memmap(tmp_path / "K.npy", "w+", dtype, (60, 150, 150))
    K[:] = np.exp(-np.linspace(1, 9, 60)[:, None, None] * cdist(X, X, "sqeuclidean"))
    coef = np.ones(150)
    KernelBank.from_matrices(K[:1]).quadratic_forms(coef)
    tracemalloc.start()
    forms = KernelBank.from_matrices(np.load(tmp_path / "K.npy", "r"), memory=1e6).stored().quadratic_forms(coef)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    close(forms, K.sum(axis=(1, 2), dtype=float), 1e-5)
    assert peak < 3e6


def test_joined_banks_mix_computed_and_precomputed_kernels():
    X, Z = counts(12), counts(8, seed=1)
    K, test = by_definition(X, X), by_definition(Z, X)
    bank = KernelBank.join([KernelBank(X, KERNELS[:3]), KernelBank.from_matrices(K[3:])])
    check_operations(bank, K)
    check_operations(bank.against([Z, test[3:]]), test, symmetric=False)


def test_default_kernels_follow_the_scale_of_the_data():
    X = counts(20)
    banks = [KernelBank(data, default_kernels(data), "variance") for data in (X, 1000 * X, sparse.csr_array(X))]
    close(banks[1].matrices(), banks[0].matrices())
    close(banks[2].matrices(), banks[0].matrices())


EYE = np.eye(4)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: KernelBank([[1, 2], [3, np.nan]], Linear()), "X holds NaN in row 1, column 1"),
        (lambda: KernelBank(pd.DataFrame({"a": [1, "x"]}), Linear()), "text 'x' in row 1, column 'a'"),
        (lambda: KernelBank([1, 2, 3], Linear()), "a row per sample"),
        (lambda: KernelBank(EYE, Linear(columns=[4])), "columns 4, but X has 4"),
        (lambda: KernelBank(EYE, []), "at least one kernel"),
        (lambda: KernelBank(EYE, [[Linear()]]), "flat list"),
        (lambda: KernelBank(EYE, Linear(), "unit"), "normalize must be"),
        (lambda: KernelBank(EYE, Linear(), memory=10), "too small for one block"),
        (lambda: KernelBank(-EYE, ChiSquared()), "non-negative"),
        (lambda: KernelBank(1e90 * EYE, Polynomial(4)), "kernel 0 overflows"),
        (lambda: KernelBank(EYE, lambda A, B: A @ B.T * np.nan), "<lambda>.* holds NaN"),
        (lambda: KernelBank(EYE, lambda A, B: B @ A.T), "returned the shape"),
        (lambda: KernelBank(EYE, lambda A, B: 1 - A @ B.T), "not positive semidefinite"),
        (lambda: Gaussian(gamma=-1), "gamma must be"),
        (lambda: Polynomial(degree=1.5), "whole number"),
        (lambda: KernelBank.from_matrices({"blast": 1 - EYE}), r'kernel 0 \("blast"\) is not positive semidefinite'),
        (lambda: KernelBank.from_matrices([EYE, np.triu(EYE + 1)]), "kernel 1 is not symmetric"),
        (lambda: KernelBank.from_matrices([EYE, np.eye(3)]), "kernel 1 has the shape"),
        (lambda: KernelBank.from_matrices([np.ones((4, 2))]), "If these are features"),
        (lambda: KernelBank.from_matrices([[EYE, EYE]]), "nested once too often"),
        (lambda: KernelBank.from_matrices([Linear()]), "need data"),
        (lambda: KernelBank.from_matrices([EYE]).against([np.ones((4, 2))]), "Transpose it"),
        (lambda: KernelBank.from_matrices([np.diag([1, 2])], "diagonal").against([[[1, 0]]]), "pass diagonals="),
    ],
)
def test_bad_input_names_its_cause(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_six_decimals_of_a_kernel_with_small_entries_are_rounding_too():
    X = np.random.default_rng(0).normal(size=(60, 30))
    K = X @ X.T / np.sum(X * X)
    assert KernelBank.from_matrices([K.round(6)]).matrices()[0] == pytest.approx(K, abs=2e-6)
    with pytest.raises(ValueError, match="not positive semidefinite"):
        KernelBank.from_matrices([(K - 1e-4 * np.eye(60)).round(6)])


def test_a_masked_value_is_missing():
    with pytest.raises(ValueError, match="row 1, column 0"):
        KernelBank(np.ma.masked_equal([[1.0, 2], [-999, 3]], -999), [Linear()])


def test_linear_kernels_whose_weights_cancel_add_nothing():
    X = counts(30)
    bank = KernelBank(X, [Linear(), Linear(), Gaussian(0.3)])
    bank.combine([1, 1, 0])  # leaves its values in freed memory
    close(bank.combine([1, -1, 1]), np.exp(-0.3 * cdist(X, X, "sqeuclidean")))


def test_a_selection_may_repeat_kernels_or_be_empty():
    X, nothing, repeated = counts(30), np.array([], int), np.array([9, 1, 0, 1, 0, 9, 2])
    bank = KernelBank(X, KERNELS)
    check_operations(bank.take(repeated), by_definition(X, X)[repeated])
    assert bank.take(nothing).traces.shape == (0,)
    assert bank.matrices(cols=nothing).shape == (len(KERNELS), 30, 0)


def test_kernels_against_new_rows_are_not_taken_for_square_ones():
    X, Z = counts(30), counts(4, seed=1)
    new = KernelBank(X, KERNELS).against(Z)
    close(new.stored().matrices(), by_definition(Z, X))
    with pytest.raises(ValueError, match="no quadratic forms"):
        new.quadratic_forms(np.ones(30))


def test_an_outlier_among_new_rows_leaves_the_others_their_unit_diagonal():
    X, Z = counts(30), counts(4, seed=1)
    Z[3, 0] = 1e20
    cosines = 1 - cdist(Z, X, "cosine")
    close(KernelBank(X, Linear(), "diagonal").against(Z)[0], cosines)
    supplied = KernelBank.from_matrices(X @ X.T, "diagonal")
    close(supplied.against(Z @ X.T, diagonals=[(Z * Z).sum(axis=1)])[0], cosines)


def test_a_row_whose_squared_length_overflows_is_far_from_all_others():
    far = np.full((1, 12), 1e200)
    assert not KernelBank(counts(30), Gaussian(0.3)).against(far)[0].any()


def test_a_sparse_column_far_from_zero_loses_no_digits():
    X, Z = counts(30), counts(4, seed=1)
    X[:, 0] += 1e8
    Z[1:, 0] += 1e8
    bank = KernelBank(sparse.csr_array(X), [Gaussian(0.3), Polynomial(2)])
    for rows, stack in ((X, bank), (Z, bank.against(Z))):
        close(stack[0], np.exp(-0.3 * cdist(rows, X, "sqeuclidean")))
        close(stack[1], (1 + rows @ X.T) ** 2)
    assert default_kernels(sparse.csr_array(X))[2].gamma == pytest.approx(1 / X.var(axis=0).sum())


def test_a_kernel_can_be_put_back_on_all_columns():
    assert Gaussian(0.3, columns=[1]).on(None) == Gaussian(0.3)


def test_sparse_rows_that_are_all_zero_are_at_distance_zero():
    X, empty = counts(30), np.arange(5)
    X[empty] = 0.0
    bank = KernelBank(sparse.csr_array(X), KERNELS)
    bank.matrices(empty + 5, empty + 5)  # leaves its values in freed memory
    close(bank.matrices(empty, empty), by_definition(X[empty], X[empty]))
