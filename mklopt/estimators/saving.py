"""Save a fitted estimator as its name, its settings and all that it learnt."""

from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any

import numpy as np

from mklopt import estimators, solvers, storage, tables
from mklopt.estimators.baselines import BASELINES
from mklopt.estimators.net_inputs import Reading
from mklopt.result import Result, as_proven
from mklopt.storage import version_1

_SOLVERS = [getattr(solvers, name) for name in solvers.__all__ if name[0].isupper()]
KNOWN: list[Callable[..., Any]] = [
    Result,
    Reading,
    *BASELINES.values(),
    *_SOLVERS,
]  # what the file of an estimator may name


class Saves:
    """For a scikit-learn estimator."""

    def save(self: Any, path: tables.File) -> None:
        """Write the fitted estimator to a file that `mklopt.load` reads, in this and every later release.

        It holds the training rows, and no pickle. A `cv` or `random_state` that isn't a number is saved as None.

        Args:
            path: The file.
        """
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(self)
        settings = self.get_params(deep=False)
        fitted = {name: value for name, value in vars(self).items() if name not in settings and "sklearn" not in name}
        for name in settings.keys() & {"cv", "random_state"}:
            settings[name] = settings[name] if isinstance(settings[name], Integral) else None
        if "device" in settings:
            settings["device"] = "cpu"  # which every machine has
        storage.write({"estimator": type(self).__name__, "settings": settings, "fitted": fitted}, path)


def restored(stored: storage.Contents, path: tables.File, known: Iterable[Callable[..., Any]]) -> Any:
    """The estimator that a file holds."""
    saved = stored.value
    if isinstance(saved, dict) and "LMKLNetClassifier" in saved:
        saved = _network_of_version_1(saved["LMKLNetClassifier"], stored.written_by)
    if not isinstance(saved, dict) or "estimator" not in saved:
        raise ValueError(f"{path} holds a {type(saved).__name__}, not a result or an estimator")
    name, own = saved["estimator"], {each.__name__: each for each in known}
    if name not in own and name not in estimators.__all__:
        raise ValueError(f"{path} needs your own {name!r}, and code is never loaded from a file. Pass it in `known`.")
    estimator, fitted = (own.get(name) or getattr(estimators, name))(**saved["settings"]), saved["fitted"]
    if "results_" in fitted:
        fitted["results_"] = [*map(as_proven, fitted["results_"])]
    if "result_" in fitted:
        fitted["result_"] = fitted["results_"][0] if "results_" in fitted else as_proven(fitted["result_"])
    vars(estimator).update(fitted)
    return estimator


def _network_of_version_1(saved: dict[str, Any], written_by: str) -> dict[str, Any]:
    bank, inputs = version_1.network_inputs(saved["rows"], saved["settings"], written_by)
    fitted = saved["fitted"] | {"_bank": bank, "_inputs": inputs, "_reading": saved["reading"]}
    fitted["n_features_in_"] = inputs.coding.width
    if inputs.coding.names is not None:
        fitted["feature_names_in_"] = np.array(inputs.coding.names, object)
    return {"estimator": "LMKLNetClassifier", "settings": saved["settings"] | {"device": "cpu"}, "fitted": fitted}
