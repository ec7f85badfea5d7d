"""The papers' data sets: their files, their shapes, and where they are published."""

from collections.abc import Mapping
from typing import NamedTuple


class OpenML(NamedTuple):
    """Where OpenML has a data set."""

    ids: int | Mapping[str, int]  # several are views of the same rows, by the prefix of their columns
    first_row: int = 0  # where OpenML joins it with others
    rarest: int | None = None  # the size of its smallest class, which shows that those are the right rows
    one_hot: bool = False


class Listing(NamedTuple):
    file: str  # under MKLOPT_DATA
    shape: tuple[int, int]
    source: str
    openml: OpenML | None = None
    labelled: bool = True


UCI = "in the UCI Machine Learning Repository"
LIBSVM = "in the LIBSVM data collection"
GAS = f"of Gas Sensor Array Drift (Vergara et al., 2012), {UCI}"
GENES = "in the R package datamicroarray"
NEWS = "part of 20 Newsgroups by date (Lang, 1995), whose text sklearn.datasets.fetch_20newsgroups gives"
MFEAT = {"fou": 14, "fac": 12, "kar": 16, "pix": 20, "zer": 22, "mor": 18}

# fmt: off
CATALOGUE = {
    "sonar": Listing("sonar.csv", (208, 60), f"Sonar (Gorman and Sejnowski, 1988), {UCI}", OpenML(40)),
    "ionosphere": Listing("ionosphere.csv", (351, 34), f"Ionosphere (Sigillito et al., 1989), {UCI}", OpenML(59)),
    "breast": Listing("breast_wisconsin.csv", (683, 9),
                      f"Breast Cancer Wisconsin (Wolberg and Mangasarian, 1990), {UCI}", OpenML(15)),
    "heart": Listing("heart_statlog.csv", (270, 13), f"Statlog Heart (Detrano et al., 1989), {UCI}", OpenML(53)),
    "pima": Listing("pima.csv", (768, 8), "Pima Indians Diabetes (Smith et al., 1988), in the R package mlbench", OpenML(37)),
    "liver": Listing("liver_bupa.csv", (345, 6), f"Liver Disorders (BUPA), labelled by its selector field, {UCI}"),
    "wpbc": Listing("wpbc.csv", (194, 33), f"Breast Cancer Wisconsin, prognostic (Street et al., 1995), {UCI}"),
    "a8a": Listing("a8a.train.libsvm.gz", (22696, 123), f"a8a (Platt, 1998), {LIBSVM}", OpenML(1429, 0, 5506)),
    "a8a-test": Listing("a8a.test.libsvm.gz", (9865, 123), f"a8a.t (Platt, 1998), {LIBSVM}", OpenML(1429, 22696, 2335)),
    "a9a-test": Listing("a9a.test.libsvm.gz", (16281, 123), f"a9a.t (Platt, 1998), {LIBSVM}", OpenML(1430, 32561, 3846)),
    "w8a": Listing("w8a.train.libsvm.gz", (49749, 300), f"w8a (Platt, 1998), {LIBSVM}", OpenML(1588, 0, 1479)),
    "phishing": Listing("phishing.libsvm.gz", (11055, 68),
                        f"phishing (Mohammad, Thabtah and McCluskey), {LIBSVM}", OpenML(4534, one_hot=True)),
    "rcv1-subset": Listing("rcv1_subset.libsvm.gz", (23765, 47236),
                           f"a sample of RCV1 (Lewis et al., 2004), for which rcv1.binary {LIBSVM} can stand in"),
    "news20": Listing("news20_bydate.train.libsvm.gz", (11314, 27174), f"word counts of the training {NEWS}"),
    "news20-test": Listing("news20_bydate.test.libsvm.gz", (7532, 27174), f"word counts of the test {NEWS}"),
    "mfeat": Listing("mfeat.csv.gz", (2000, 649), f"Multiple Features (van Breukelen et al., 1998), {UCI}", OpenML(MFEAT)),
    "gas1": Listing("gas_batch1.csv.gz", (445, 128), f"batch 1 {GAS}", OpenML(1476, 0, 30)),
    "gas2": Listing("gas_batch2.csv.gz", (1244, 128), f"batch 2 {GAS}", OpenML(1476, 445, 5)),
    "gas3": Listing("gas_batch3.csv.gz", (1586, 128), f"batch 3 {GAS}", OpenML(1476, 1689, 216)),
    "isolet": Listing("isolet1.csv.gz", (1560, 617), f"part 1 of ISOLET (Fanty and Cole, 1990), {UCI}", OpenML(300, 0, 60)),
    "concrete": Listing("concrete.csv", (1030, 8), f"Concrete Compressive Strength (Yeh, 1998), {UCI}", OpenML(4353)),
    "airfoil": Listing("airfoil.csv", (1503, 5), f"Airfoil Self-Noise (Brooks, Pope and Marcolini, 1989), {UCI}"),
    # OpenML's colon-cancer comes from the LIBSVM collection, which normalised it. Ours holds the raw intensities.
    "colon": Listing("colon_alon.csv.gz", (62, 2000), f"alon (Alon et al., 1999), {GENES}"),
    "leukemia": Listing("leukemia_golub.csv.gz", (72, 7129), f"golub (Golub et al., 1999), {GENES}", OpenML(1104)),
    "sachs": Listing("sachs.csv.gz", (7466, 11), "sachs (Sachs et al., 2005), in the Python package cdt", labelled=False),
    "stocks": Listing("stock_prices.csv.gz", (1258, 452),
                      "stockdata (Zhao et al., 2012), in the R package huge", labelled=False),
    "pitprops": Listing("pitprops_corr.csv", (13, 13), "pitprops (Jeffers, 1967), in the R package epca", labelled=False),
    "senate": Listing("senate109_votes.csv", (645, 101), "s109 (Poole and Lewis), in the R package pscl", labelled=False),
}
# fmt: on

GROUPS = {"senate": "senate109_members.csv", "stocks": "stock_sectors.csv"}  # a column's name, then its group
