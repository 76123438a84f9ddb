"""Rerun the experiments of "Robust RegBayes" (Mei, Zhu and Zhu 2014). See docs/benchmarks.md.

Each fit's result is kept under --out, so a run that was stopped goes on where it was.
"""

import warnings
from pathlib import Path

from common import arguments
from reproduction import comparison, doubtful, hotel, junk, updates
from reproduction.sets import SETS
from reproduction.study import Study

EXPERIMENTS = {
    "comparison": comparison.run,
    "priors": comparison.run_with_other_priors,
    "doubtful": doubtful.run,
    "weights": updates.run_weights,
    "reliability": updates.run_reliability,
    "hotel": hotel.run,
    "junk": junk.run,
}


def main(words=None):
    parser = arguments(__doc__)
    add = parser.add_argument
    add("--out", type=Path, required=True, help="the folder for tables, figures and fits")
    add("--only", choices=EXPERIMENTS, nargs="+", default=list(EXPERIMENTS), help="experiments")
    add("--sets", choices=SETS, nargs="+", default=list(SETS), help="of the first three of those")
    add("--starts", type=int, default=5, help="random starts of each model (%(default)s)")
    add("--abstracts", type=int, default=3000, help="the sample of ohsumed (%(default)s)")
    add("--posts", type=int, default=6000, help="the sample of newsgroups20 (%(default)s)")
    add("--gibbs-sweeps", type=int, default=300, help="also of Fold.all's start (%(default)s)")
    add("--mir", type=int, nargs=2, default=[15, 10], help="its rounds, and steps (%(default)s)")
    add("--hotel-topics", type=int, nargs="+", default=[11, 15, 20], help="K (%(default)s)")
    add("--panels", type=int, default=200, help="simulated panels of each kind (%(default)s)")
    add("--most-sweeps", type=int, help="cut every fit short, to try the command out")
    add("--jobs", type=int, default=1, help="threads; the figures are the same (%(default)s)")
    options = parser.parse_args(words)
    if options.starts < 2:
        parser.error("--starts must be at least 2, for the t-tests.")
    with warnings.catch_warnings(action="ignore"):  # the tables show what became of each rule
        for name in options.only:
            EXPERIMENTS[name](Study(options))


if __name__ == "__main__":
    main()
