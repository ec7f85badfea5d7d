"""The lecture on sparse PCA and sparse inverse covariance: the cost of a step, two graphs, and the pit props."""

from itertools import combinations

import numpy as np
import pandas as pd

import mklopt
from mklopt import datasets
from mklopt.deflation import sparse_components
from mklopt.formulations import SparseInverseCovariance, SparsePCA
from mklopt.solvers import CovarianceInteriorPoint
from papers.common import Finding, fastest, main, new_figure

# Each solver's sizes start where its arithmetic outweighs Python's overhead.
SOLVERS = {
    "interior point, direct": (CovarianceInteriorPoint(direct=True), (45, 56, 71, 90)),
    "block coordinates": ("block-coordinate", (120, 190, 290, 452)),
}
PENALTIES = (0.5, 0.3, 0.1)


def stock_returns():
    """Daily log returns, clipped because the prices are not adjusted for splits."""
    return np.log(datasets.load("stocks").X).diff().dropna().clip(-0.1, 0.1)


def generated_groups(variables, groups):
    """300 samples of variables that each follow their group's factor and a common one; and those groups."""
    rng, group = np.random.default_rng(0), np.arange(variables) % groups
    factors = rng.standard_normal((300, groups)) + 0.5 * rng.standard_normal((300, 1))
    X = pd.DataFrame(factors[:, group] + rng.standard_normal((300, variables))).add_prefix("x")
    return X, pd.Series(group, X.columns)


def slopes(quick):
    """Seconds for a step on the first p stocks, at the penalty 0.1"""
    X, rows = generated_groups(25, 3)[0] if quick else stock_returns(), []
    figure, ax = new_figure(size=(7, 3.6))
    for (label, (solver, sizes)), marker in zip(SOLVERS.items(), "os", strict=True):
        sizes, found = (12, 25) if quick else sizes, []
        for p in sizes:
            result = fastest(SparseInverseCovariance.from_samples(X.iloc[:, :p], penalty=0.1), solver)
            found.append({"solver": label, "p": p, "status": result.status, "primal": result.primal})
            found[-1] |= {
                "iterations": result.iterations,
                "time": result.time,
                "a step": result.time / result.iterations,
            }
        steps = [row["a step"] for row in found]
        slope = np.polyfit(np.log(sizes), np.log(steps), 1)[0]
        rows += [row | {"slope": round(slope, 1)} for row in found]
        ax.loglog(sizes, steps, f"{marker}-", label=f"{label}: slope {slope:.1f}")
    ax.set(xlabel="variables, p", ylabel="seconds for a step")
    ax.set_xticks(ticks := sorted({row["p"] for row in rows}), ticks)
    ax.set_xticks([], minor=True)
    ax.legend(frameon=False)
    return Finding(pd.DataFrame(rows).set_index(["solver", "p"]), figure)


def graphs(X, groups, drawn):
    """How many edges stay within a group, along a path of penalties, and the graph at the penalty `drawn`."""
    path, rows = mklopt.path(SparseInverseCovariance.from_samples(X), penalty=PENALTIES), []
    pairs = np.triu_indices(X.shape[1], 1)
    alike = np.equal.outer(*2 * [groups[X.columns].to_numpy()])[pairs]
    by_correlation = np.argsort(-np.abs(X.corr().to_numpy()[pairs]))
    for penalty, result in zip(PENALTIES, path.results, strict=True):
        edges = result.point.precision[pairs] != 0
        rows.append({"penalty": penalty, "edges": edges.sum(), "within a group, %": 100 * alike[edges].mean()})
        rows[-1]["of as many top correlations, %"] = 100 * alike[by_correlation[: edges.sum()]].mean()
        rows[-1] |= {"of all pairs, %": 100 * alike.mean(), "gap": result.relative_gap}
    figure, ax = new_figure(size=(7, 6))
    path.results[PENALTIES.index(drawn)].plot_graph(ax, groups=groups, max_edges=2000)
    return Finding(pd.DataFrame(rows).set_index("penalty"), figure)


def senate(quick):
    """The graph of the 109th Senate's votes, against the parties"""
    X, parties = generated_groups(16, 2) if quick else (datasets.load("senate").X, datasets.load_groups("senate"))
    return graphs(X, parties, drawn=0.3)


def stocks(quick):
    """The graph of daily stock returns, against the sectors"""
    X, sectors = generated_groups(40, 5) if quick else (stock_returns(), datasets.load_groups("stocks"))
    return graphs(X, sectors, drawn=0.5)


def correlations(quick):
    S = generated_groups(7, 2)[0].corr() if quick else datasets.load("pitprops").X
    return S.set_axis(S.columns)


def cardinality(quick):
    """The variance of the first sparse component, against a search of every support"""
    S, rows = correlations(quick), []
    for k in range(1, len(S) + 1):
        result = mklopt.solve(SparsePCA(S, k), tol=1e-8)
        best = max(np.linalg.eigvalsh(S.to_numpy()[np.ix_(J, J)])[-1] for J in combinations(range(len(S)), k))
        rows.append({"k": k, "our loading": result.variance, "best of all": best, "proven bound": result.bound})
        rows[-1]["bound above the best, %"] = round(100 * (result.bound / best - 1), 2) + 0.0
    return Finding(pd.DataFrame(rows).set_index("k"))


def components(quick):
    """Six sparse components against six ordinary ones"""
    S, sizes = correlations(quick), [5, 2, 2, 1, 1, 1]
    sparse, dense = sparse_components(SparsePCA(S), sizes), sparse_components(SparsePCA(S, len(S)), len(sizes))
    columns = {
        "variables": [", ".join(S.columns[loading != 0]) for loading in sparse.loadings],
        "sparse, cumulative %": 100 * sparse.explained_variance_ratio.cumsum(),
        "PCA, cumulative %": 100 * dense.explained_variance_ratio.cumsum(),
    }
    figure, axes = new_figure(2, size=(7, 3.8))
    for ax, title, found in zip(axes, ("PCA", "sparse PCA"), (dense, sparse), strict=True):
        image = ax.imshow(found.loadings.T, cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
        ax.set(title=title, xlabel="component", xticks=range(6), xticklabels=range(1, 7))
        ax.set_yticks(range(len(S)), S.columns)
    figure.colorbar(image, label="loading")
    return Finding(pd.DataFrame(columns, pd.RangeIndex(1, 7, name="component")), figure)


PARTS = {"slopes": slopes, "senate": senate, "stocks": stocks, "cardinality": cardinality, "components": components}

if __name__ == "__main__":
    main("lecture", PARTS)
