"""How often each method reaches the optimum that EM reaches from the truth.

Usage: python benchmarks/mixture_quality.py [--problems 200] [--first-seed 0]

Every problem is drawn from its seed, so another `--first-seed` gives unseen ones.
"""

import argparse
import time
import warnings
from collections import defaultdict

import numpy as np
from mixture_peers import start_from_labels, start_from_mixture
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture as Peer

from unmix import GaussianMixture
from unmix.datasets import make_mixture, make_pancakes

WITHIN = 1e-3  # Nats a row.
TYPES = ["full", "tied", "diag", "spherical"]


def draw_problem(seed):
    """Return a planted problem, its covariance type and the groups that it is counted in."""
    rng = np.random.default_rng(seed)
    pancakes = seed % 10 == 9
    kind = TYPES[seed // 10 % 2] if pancakes else str(rng.choice(TYPES))
    while True:
        d = rng.choice([2, 5, 10, 20, 40] if pancakes else [1, 2, 3, 5, 8, 12, 20, 35, 60, 100])
        k = rng.choice([2, 3, 4] if pancakes else [2, 3, 5, 8, 12, 20, 30, 50])
        weights = rng.permutation(np.geomspace(1, rng.choice([1, 5, 20]), k))
        if rare := not pancakes and rng.random() < 0.25:
            weights[0] = weights[1:].sum() * 0.005 / 0.995
        # Enough rows for the smallest component, but no more than the peers can fit in minutes.
        least = 40 + (5 * d if kind == "full" else d)
        n = int(max(rng.choice([2000, 5000, 20_000]), least * weights.sum() / weights.min()))
        if n <= 60_000 and n * k * d * (d if kind in ("full", "tied") else 8) <= 2e9:
            break
    separation = rng.choice([6, 10] if pancakes else [3, 4, 6, 10])
    options = {"separation": separation, "weights": weights, "random_state": seed}
    if pancakes:
        return make_pancakes(n, d, k, width=rng.choice([10, 40]), **options), kind, ["pancakes"]
    planted = make_mixture(
        n, d, k, covariance_type=kind, elongation=rng.choice([1.5, 3, 6]), **options
    )
    groups = [kind, "overlapping" if separation <= 4 else "separated"]
    groups += ["a cluster of 0.5%"] * rare + ["k ≥ 20"] * int(k >= 20) + ["d ≥ 35"] * int(d >= 35)
    return planted, kind, groups


def ward_then_em(X, k, kind):
    sample = X[:5000]  # Ward's memory is quadratic in the rows.
    view = PCA(min(k, X.shape[1]), random_state=0).fit_transform(sample)
    labels = fcluster(linkage(view, "ward"), k, "maxclust")
    start = start_from_labels(sample, labels, kind)
    return Peer(k, covariance_type=kind, tol=1e-5, max_iter=300, **start).fit(X)


METHODS = {
    "unmix": lambda X, k, kind: GaussianMixture(k, covariance_type=kind).fit(X),
    "scikit-learn": lambda X, k, kind: Peer(k, covariance_type=kind, random_state=0).fit(X),
    "10 starts": lambda X, k, kind: Peer(k, covariance_type=kind, n_init=10, random_state=0).fit(X),
    "PCA + Ward + EM": ward_then_em,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    arguments = parser.parse_args()
    methods = dict(list(METHODS.items())[: 1 if arguments.alone else None])
    warnings.simplefilter("ignore", ConvergenceWarning)
    GaussianMixture(3).fit(make_mixture(500, 3, 3).X)  # Compiles the kernels.

    reached, seconds = defaultdict(lambda: defaultdict(list)), defaultdict(float)
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.problems):
        planted, kind, groups = draw_problem(seed)
        X, k = planted.X, len(planted.truth.weights)
        start = start_from_mixture(planted.truth, kind)
        reference = Peer(k, covariance_type=kind, tol=1e-6, max_iter=1000, **start).fit(X).score(X)
        for name, fit in methods.items():
            began = time.perf_counter()
            model = fit(X, k, kind)
            seconds[name] += time.perf_counter() - began
            gap = reference - model.score(X)
            for group in ["all", *groups]:
                reached[group][name].append(gap <= WITHIN)
            if name == "unmix" and gap > WITHIN:
                print(f"Missed seed {seed} by {gap:.4f}: {X.shape}, k={k}, {groups}", flush=True)

    print(f"\n| Problems | Count | {' | '.join(methods)} |\n|---|--:|{'--:|' * len(methods)}")
    for group, hits in sorted(reached.items(), key=lambda item: -len(item[1]["unmix"])):
        print(
            f"| {group} | {len(hits['unmix'])} | {' | '.join(str(sum(h)) for h in hits.values())} |"
        )
    print(f"| Seconds in all | | {' | '.join(f'{s:.0f}' for s in seconds.values())} |")


if __name__ == "__main__":
    main()
