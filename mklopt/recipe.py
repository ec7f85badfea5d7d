"""From a data set to a problem, as the command line and studies do it. All scaling is learnt on the training rows."""

import ast
import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, Self

import numpy as np
import pandas as pd

from mklopt import formulations, kernels
from mklopt.base.arrays import Array, dense, is_sparse, listed
from mklopt.files import Data
from mklopt.formulations.covariance.inputs import correlations
from mklopt.formulations.kernel.targets import LossOptions
from mklopt.formulations.problem import Problem
from mklopt.kernels import Kernel, KernelBank, default_kernels
from mklopt.result import Result

# A constructor's first parameter says what it takes: kernels, features, a regression's design, or a covariance.
INPUTS = ("K", "X", "A", "S")


@dataclass(frozen=True, eq=False)
class Scaling:
    """The columns of the training rows, and how they are standardised. Sparse features are left as they are."""

    columns: Sequence[str] | None
    width: int
    mean: Array | float = 0.0
    scale: Array | float = 1.0

    @classmethod
    def learn(cls, data: Data) -> Self:
        X = data.X
        if is_sparse(X):
            return cls(data.columns, X.shape[1])
        varies = np.ptp(X, axis=0) > 0
        return cls(data.columns, X.shape[1], np.where(varies, X.mean(0), X[0]), np.where(varies, X.std(0), 1.0))

    def __call__(self, data: Data) -> Any:
        X = data.features(self.columns, self.width)
        if is_sparse(X) and np.ndim(self.mean) == 0:
            return X
        X = (dense(X) - self.mean) / self.scale
        return X if self.columns is None else pd.DataFrame(X, columns=self.columns)


@dataclass(frozen=True, eq=False)
class Preparation:
    """What new data needs before a result can predict it."""

    scaling: Scaling | None  # None for precomputed kernels
    ids: Sequence[str] | None = None  # of the training rows of precomputed kernels
    offset: float | None = None  # the mean of the targets, where they were centred

    def inputs(self, data: Data) -> tuple[Any, ...]:
        """The arguments of `predict` and `decision_function`."""
        if self.scaling is not None:
            return (self.scaling(data),)
        if not data.kernels:
            raise ValueError(f"{data.name} holds features, but the model was trained on precomputed kernels")
        return data.kernels, data.diagonals

    def predict(self, result: Result, data: Data) -> Any:
        if self.offset is not None:
            return np.asarray(self.inputs(data)[0] @ result.point.coef) + self.offset
        return np.asarray(result.predict(*self.inputs(data)))


@dataclass(frozen=True)
class Recipe:
    """A formulation, its parameters and its kernels.

    By default computed kernels are `default_kernels`, normalised to unit variance, and precomputed ones stay as given.
    """

    formulation: type[Problem]
    parameters: Mapping[str, Any] = field(default_factory=dict)
    kernels: Sequence[Kernel] | None = None
    normalize: str | None = None  # or "none"
    correlation: str = "pearson"

    def __post_init__(self) -> None:
        name = self.formulation.__name__
        if self.takes not in INPUTS:
            raise ValueError(f"the first parameter of {name} must be one of {listed(INPUTS)}, to say what it takes")
        if (own := parameters_of(self.formulation)) is not None:
            check_names(self.parameters, own, f"{name} has no parameter")
            if missing := [key for key, needed in own.items() if needed and key not in self.parameters]:
                raise ValueError(f"{name} needs a value for {listed(missing)}")

    @property
    def takes(self) -> str:
        return next(iter(inspect.signature(self.formulation).parameters), "")

    @property
    def labelled(self) -> bool:
        return self.takes != "S" and self.parameters.get("loss") != "one_class"

    @property
    def is_regression(self) -> bool:
        return self.takes == "A" or self.parameters.get("loss") == "epsilon_insensitive"

    def pose(self, data: Data) -> tuple[Problem, Preparation]:
        self._check(data)
        if data.kernels:
            bank = KernelBank.from_matrices(data.kernels, self._normalisation(None))
            return self.formulation(bank, data.y, **self.parameters), Preparation(None, data.ids)  # type: ignore[call-arg]
        scaling, offset = Scaling.learn(data), float(np.mean(data.y)) if self.takes == "A" else None
        if self.takes == "S":
            given = [self._covariance(data)]
        elif self.takes == "K":
            given = [self._bank(scaling(data)), data.y]
        else:
            given = [scaling(data), data.y if offset is None else data.y - offset]
        return self.formulation(*given, **self.parameters), Preparation(scaling, offset=offset)

    def _check(self, data: Data) -> None:
        name, takes = self.formulation.__name__, self.takes
        if (data.kernels and takes != "K") or (data.is_matrix and takes != "S"):
            held = "kernels" if data.kernels else "a covariance matrix"
            raise ValueError(f"{data.name} holds {held}, which {name} doesn't take: choose another formulation")
        if self.is_regression and data.y.dtype.kind not in "iuf":
            raise ValueError(f"regression needs numbers for targets, but those of {data.name} are text")
        if data.unlabelled and data.ids is not None and not getattr(self.formulation, "transductive", False):
            raise ValueError(
                f"there is no label for the ids {listed(data.ids[len(data) :])}. "
                "Add them, or use lanckriet-qcqp or lanckriet-sdp, which predict unlabelled rows."
            )
        if data.kernels and self.kernels is not None:
            raise ValueError(f"{data.name} holds precomputed kernels, so kernel functions can't be given too")

    def _covariance(self, data: Data) -> Any:
        X = data.frame()
        S = X.to_numpy() if data.is_matrix else correlations(X, self.correlation)
        return pd.DataFrame(S, X.columns, X.columns, copy=False)

    def _bank(self, X: Any) -> KernelBank:
        chosen = self.kernels
        if chosen is None:
            # The one kernel of an SVM is the Gaussian of middle width.
            chosen = default_kernels(X)[slice(2, 3) if self.formulation is formulations.SVM else slice(None)]
        return KernelBank(X, chosen, self._normalisation("variance"))

    def _normalisation(self, default: str | None) -> str | None:
        return None if self.normalize == "none" else self.normalize or default


def parameters_of(formulation: type[Problem]) -> dict[str, bool] | None:
    """The constructor's parameters after the data, and whether each is required; None if it takes any."""
    given = list(inspect.signature(formulation).parameters.values())
    found = {each.name: each.default is each.empty for each in given[1 if given and given[0].name == "S" else 2 :]}
    if given and given[-1].kind == given[-1].VAR_KEYWORD:
        if "LossOptions" not in str(given[-1].annotation):
            return None
        del found[given[-1].name]
        found |= dict.fromkeys(LossOptions.__annotations__, False)
    return found


def formulation_named(name: str) -> type[Problem]:
    """By its name on the command line, or by its class's name."""
    classes = formulations.by_name()
    spellings = {key.replace("-", ""): cls for key, cls in classes.items()}
    if (spelling := name.lower().replace("-", "").replace("_", "")) not in spellings:
        check_names([name], classes, "there is no formulation")
    return spellings[spelling]


def parse_kernels(text: str) -> list[Kernel]:
    """Kernels written as in Python, such as "Gaussian(gamma=0.1), Polynomial(2), Linear". Nothing is evaluated."""
    try:
        tree = ast.parse(text.strip() + ",", mode="eval").body
        nodes = tree.elts if isinstance(tree, ast.Tuple) else [tree]
        calls = [node if isinstance(node, ast.Call) else ast.Call(node, [], []) for node in nodes]
        read = [
            (
                ast.unparse(c.func),
                [*map(ast.literal_eval, c.args)],
                {k.arg: ast.literal_eval(k.value) for k in c.keywords},
            )
            for c in calls
        ]
    except (SyntaxError, ValueError):
        raise ValueError(f"kernels are written like 'Gaussian(gamma=0.1), Linear()', not {text!r}") from None
    return [kernel_named(name, *values, **settings) for name, values, settings in read]  # type: ignore[arg-type]


def kernel_named(kind: str, /, *values: Any, **settings: Any) -> Kernel:
    classes = {name.lower(): getattr(kernels, name) for name in kernels.__all__ if name not in ("Kernel", "Custom")}
    classes = {name: cls for name, cls in classes.items() if isinstance(cls, type) and issubclass(cls, Kernel)}
    check_names([spelling := kind.lower().replace("-", "").replace("_", "")], classes, "there is no kernel")
    try:
        return classes[spelling](*values, **settings)
    except TypeError as error:
        raise ValueError(f"the kernel {kind} has the wrong arguments: {error}") from None


def check_names(given: Iterable[str], known: Iterable[str], complaint: str) -> None:
    """Refuse the first unknown name, and suggest the nearest."""
    choices = {name.lower(): name for name in known}
    for name in (name for name in given if name not in choices.values()):
        guess = "".join(f" Did you mean {choices[match]!r}?" for match in get_close_matches(name.lower(), choices, 1))
        raise ValueError(f"{complaint} {name!r}.{guess} The choices are: {', '.join(choices.values()) or 'none'}.")
