"""What stands in for the `mosek` package, which needs a licence: the calls that CVXPY's interface to it makes.

CVXPY hands MOSEK  max c'x + Σ ⟨C_j, X_j⟩  over  Ax + Σ ⟨A_ij, X_j⟩ = b,  with x in cones and each X_j ⪰ 0. The task here
records that, and has SCS solve it. Like MOSEK, it leaves a ray in the variables when there is no solution.
"""

from collections import defaultdict
from contextlib import nullcontext
from enum import Enum
from types import SimpleNamespace

import numpy as np
import scs
from scipy import sparse

feature = Enum("feature", "pts")
soltype = Enum("soltype", "itr bas itg")
solsta = Enum("solsta", "optimal unknown prim_infeas_cer dual_infeas_cer prim_feas integer_optimal")
prosta = Enum("prosta", "prim_and_dual_feas unknown prim_infeas dual_infeas")
boundkey, conetype = Enum("boundkey", "fr lo fx"), Enum("conetype", "quad dexp")
objsense, rescode = Enum("objsense", "maximize"), Enum("rescode", "ok trm_max_time")
iparam, dparam, sparam = (Enum(kind, "optimizer intpnt_basis") for kind in ("iparam", "dparam", "sparam"))
iinfitem = Enum("iinfitem", "intpnt_iter sim_primal_iter sim_dual_iter mio_num_relax")
liinfitem, dinfitem = Enum("liinfitem", "mio_intpnt_iter mio_simplex_iter"), Enum("dinfitem", "optimizer_time")
optimizertype, basindtype = Enum("optimizertype", "primal_simplex dual_simplex"), Enum("basindtype", "never")

STEPS = 500  # of SCS, that count as one of an interior-point method
ENDINGS = {  # SCS solves the task's dual
    scs.SOLVED: (solsta.optimal, prosta.prim_and_dual_feas),
    scs.INFEASIBLE: (solsta.dual_infeas_cer, prosta.dual_infeas),
    scs.UNBOUNDED: (solsta.prim_infeas_cer, prosta.prim_infeas),
}


class Error(Exception):
    pass


def Env():
    return nullcontext(SimpleNamespace(checkoutlicense=lambda feature: None))


class Task:
    """Each call that puts or appends something is recorded, and `optimize` reads the record."""

    def __init__(self):
        self.calls = defaultdict(list)

    def __getattr__(self, name):
        if not name.startswith(("put", "append")):
            raise AttributeError(name)

        def record(*arguments):
            self.calls[name].append(arguments)
            return len(self.calls[name]) - 1

        return record

    def __exit__(self, *_):
        vars(self).clear()  # MOSEK frees the task

    def optimize(self):
        """The dual, min b'y with A'y - c in the dual cones, is in the form that SCS takes."""
        calls = self.calls
        self.orders = [order for (orders,) in calls["appendbarvars"] for order in orders]
        A, c, self.b = self._data()
        cones, rows = self._cones()
        settings = dict(calls["putnadouparam"] + calls["putnaintparam"])
        accuracy = settings.get("MSK_DPAR_INTPNT_CO_TOL_REL_GAP", 1e-8)
        limits = {"max_iters": STEPS * settings.get("MSK_IPAR_INTPNT_MAX_ITERATIONS", 400), "eps_infeas": 1e-10}
        data = {"A": sparse.csc_matrix(-A.T.tocsr()[rows]), "b": -c[rows], "c": self.b}
        raw = scs.solve(data, cones, eps_abs=accuracy, eps_rel=accuracy, verbose=False, **limits)
        self.x, self.y, self.c = np.nan_to_num(raw["y"])[np.argsort(rows)], np.nan_to_num(raw["x"]), c
        self.steps = -(-max(raw["info"]["iter"], 1) // STEPS)
        self.ending = ENDINGS.get(raw["info"]["status_val"], (solsta.unknown, prosta.unknown))
        return rescode.ok

    def _data(self):
        """A, c and b, with each X_j as its lower triangle by columns, scaled so that inner products are kept."""
        ((self.scalars,),), ((count,),) = self.calls["appendvars"], self.calls["appendcons"]
        self.starts = np.cumsum([self.scalars, *(order * (order + 1) // 2 for order in self.orders)])
        table = np.zeros((count + 1, self.starts[-1]))  # the last row is c
        ((i, j, values),) = self.calls["putaijlist"]
        table[i, j], table[-1, : self.scalars] = values, self.calls["putclist"][0][1]
        for row, block, (matrix,), _ in [*self.calls["putbaraij"], *((-1, *each) for each in self.calls["putbarcj"])]:
            order, i, j, values = (np.array(each, float) for each in self.calls["appendsparsesymmat"][matrix])
            places = self.starts[block] + j * order - j * (j - 1) / 2 + i - j
            table[row, places.astype(int)] = values * np.where(i == j, 1, np.sqrt(2))
        return sparse.csr_array(table[:-1]), table[-1], np.array(self.calls["putconboundlist"][0][2], float)

    def _cones(self):
        """SCS's cones, and the variables in its order. Its exponential cone has the entries in reverse."""
        bounded = sum(list(keys).count(boundkey.lo) for _, keys, _, _ in self.calls["putvarboundlist"])
        sizes = {kinds[0]: list(sizes) for kinds, _, sizes, _ in self.calls["appendconesseq"]}
        second_order, exponential = sizes.get(conetype.quad, []), len(sizes.get(conetype.dexp, []))
        first = self.scalars - 3 * exponential
        cones = {"z": first - bounded - sum(second_order), "l": bounded, "q": second_order, "s": self.orders}
        reversed_triples = np.arange(first, self.scalars).reshape(-1, 3)[:, ::-1].ravel()
        return cones | {"ep": exponential}, np.r_[:first, self.scalars : self.starts[-1], reversed_triples]

    def getsolsta(self, which):
        return self.ending[0]

    def getprosta(self, which):
        return self.ending[1]

    def getprimalobj(self, which):
        return self.c @ self.x

    def getdualobj(self, which):
        return self.b @ self.y

    def getobjsense(self):
        return self.calls["putobjsense"][0][0]

    def getintinf(self, item):
        return self.steps if item is iinfitem.intpnt_iter else 0

    def getnumcon(self):
        return len(self.b)

    def getnumintvar(self, *_):
        return 0

    getlintinf = getdouinf = getintparam = getnumintvar

    def gety(self, which, out):
        out[:] = self.y

    def getxxslice(self, which, first, last, out):
        out[:] = self.x[first:last]

    def getbarxj(self, which, block, out):
        j, i = np.triu_indices(self.orders[block])
        out[:] = self.x[self.starts[block] : self.starts[block + 1]] / np.where(i == j, 1, np.sqrt(2))
