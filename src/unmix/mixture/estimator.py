"""`GaussianMixture`: scikit-learn's interface to the fit."""

from contextlib import nullcontext
from dataclasses import replace
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from unmix.core.arrays import Array
from unmix.core.checks import (
    TABLE,
    Seed,
    check_new_table,
    check_number,
    check_option,
    generator,
    weigh,
)
from unmix.core.columns import describe, distinct_rows, require_finite
from unmix.core.diagnosis import Diagnosis
from unmix.core.driver import check_convergence
from unmix.core.progress import printer, watch
from unmix.core.rows import ArrayRows
from unmix.core.threads import serial_blas
from unmix.mixture.em import Fit, run_em
from unmix.mixture.floor import Model
from unmix.mixture.gaussians import (
    FAMILIES,
    Density,
    Gaussians,
    Mixture,
    gram,
    reading_order,
    triangular,
)
from unmix.mixture.initial import METHODS, check_given, initial
from unmix.mixture.passes import Output, log_likelihood, per_row
from unmix.mixture.search import best_fit
from unmix.mixture.soundness import check_collapse, merit

_MOST_NUMBERS = 100_000_000  # In the covariances; a fit holds some twenty copies of them.


class GaussianMixture(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """A mixture of Gaussians, fitted to the best optimum on the first try.

    A drop-in for `sklearn.mixture.GaussianMixture`. By default it races a start from moments
    against others, repairs the best by splitting and merging components, and finishes with
    accelerated EM. The components are then ordered by their means, first column first. Explicit
    initial parameters, `warm_start` or one of scikit-learn's `init_params` turn off the race,
    the repair and the ordering.

    Parameters
    ----------
    n_components : int, default=1
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
        A matrix for each component, one matrix for all, a variance for each component and
        column, or one variance for each component.
    tol : float, default=1e-8
        EM stops when the estimated gain that remains, in nats a row, is below this. With 0 it
        takes exactly `max_iter` plain steps.
    reg_covar : float or "auto", default="auto"
        A number is added to every variance. "auto" adds nothing, but keeps variances above a
        floor that follows the data's units and rounding.
    max_iter : int, default=1000
        The most iterations of the final run of EM.
    n_init : int, default=1
        Each one above 1 adds a random start.
    init_params : {"auto", "kmeans", "k-means++", "random", "random_from_data"}, default="auto"
    weights_init : array-like of shape (n_components,), optional
    means_init : array-like of shape (n_components, n_features), optional
    precisions_init : array-like, optional
        Inverse covariances, shaped like `covariances_`.
    random_state : int, RandomState, Generator or None, default=0
    warm_start : bool, default=False
        Continue from the last fit. The first fit starts from k-means.
    verbose : int, default=0
        1 prints the stages and iterations; 2 adds the likelihood and the time.
    verbose_interval : int, default=10
        Iterations between two printed lines.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
    means_ : ndarray of shape (n_components, n_features)
    covariances_ : ndarray
        Of shape (n_components, n_features, n_features) if "full", (n_features, n_features) if
        "tied", (n_components, n_features) if "diag" and (n_components,) if "spherical".
    precisions_ : ndarray
        The inverse covariances, in the same shape.
    precisions_cholesky_ : ndarray
        Upper-triangular U with U Uᵀ the precision, in the same shape.
    mixture_ : Mixture
        The parameters with a matrix for every component, whatever the covariance type.
    converged_ : bool
    n_iter_ : int
        The iterations of the final run of EM.
    lower_bound_ : float
        The mean log-likelihood of the fitted rows under the fitted parameters.
    lower_bounds_ : list of float
        The same as each of the `n_iter_` iterations began.
    diagnosis_ : Diagnosis
        Whether EM converged, and whether any component collapsed.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if `X` had column names that are all strings.

    Examples
    --------
    >>> from unmix import GaussianMixture
    >>> X = [[1, 2], [1, 4], [1, 0], [10, 2], [10, 4], [10, 0]]
    >>> GaussianMixture(2).fit(X).predict([[0, 0], [12, 3]])
    array([0, 1])
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-8,
        reg_covar: float | Literal["auto"] = "auto",
        max_iter: int = 1000,
        n_init: int = 1,
        init_params: str = "auto",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        random_state: Seed = 0,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the mixture.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative. A row of weight 3 counts as three rows. Weights that average less
            than one are scaled up to one, here and in `bic` and `aic`.

        Returns
        -------
        self
        """
        self._check_parameters()
        warm = self.warm_start and hasattr(self, "converged_")
        table = check_array(X, ensure_min_samples=2, estimator=self, input_name="X", **TABLE)
        if warm:
            validate_data(self, X, reset=False, skip_check_array=True)
        rows = weigh(table, sample_weight)
        talk = watch(printer(self.verbose_interval, self.verbose > 1)) if self.verbose else None
        with serial_blas(), talk or nullcontext():
            model = self._model(rows)
            fit = self._fit(rows, model, warm)
        validate_data(self, X, skip_check_array=True)  # Only now, so an error spoils no old fit.
        self._store(fit, model, rows)
        return self

    def fit_predict(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Fit as `fit` does, and return the rows' labels, of shape (n_samples,)."""
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def predict(self, X: ArrayLike) -> Array:
        """Return each row's most likely component, of shape (n_samples,)."""
        return self._per_row(X, "labels")

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return each component's probability, of shape (n_samples, n_components)."""
        return self._per_row(X, "proba")

    def score_samples(self, X: ArrayLike) -> Array:
        """Return each row's log-density, of shape (n_samples,)."""
        return self._per_row(X, "log_density")

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Return the mean log-density of the rows, weighted if `sample_weight` is given."""
        return self._score(self._rows(X, sample_weight))

    def bic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the Bayesian information criterion on `X`. Lower is better."""
        rows = self._rows(X, sample_weight)
        return self._criterion(rows, float(np.log(rows.total_weight)))

    def aic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return Akaike's information criterion on `X`. Lower is better."""
        return self._criterion(self._rows(X, sample_weight), 2.0)

    def sample(self, n_samples: int = 1) -> tuple[Array, Array]:
        """Draw rows from the mixture. Each call continues a stream that `fit` seeds.

        Parameters
        ----------
        n_samples : int, default=1

        Returns
        -------
        X : ndarray of shape (n_samples, n_features)
        y : ndarray of shape (n_samples,)
            The rows' components, in ascending order.
        """
        check_is_fitted(self)
        check_number("n_samples", n_samples, 1, integer=True)
        if not hasattr(self, "_stream"):
            self._stream = generator(self.random_state)
        return self._density().draw(n_samples, self._stream)

    @property
    def mixture_(self) -> Mixture:
        """The parameters with a matrix for every component, whatever the covariance type."""
        check_is_fitted(self)
        return self._density().completed().as_mixture()

    def _check_parameters(self) -> None:
        for name, least in (("n_components", 1), ("max_iter", 0), ("n_init", 1), ("verbose", 0)):
            check_number(name, getattr(self, name), least, integer=True)
        check_number("verbose_interval", self.verbose_interval, 1, integer=True)
        check_number("tol", self.tol, 0)
        if not (isinstance(self.reg_covar, str) and self.reg_covar == "auto"):
            check_number("reg_covar", self.reg_covar, 0)
        check_option("covariance_type", self.covariance_type, FAMILIES)
        check_option("init_params", self.init_params, ("auto", *METHODS))
        check_option("warm_start", self.warm_start, (False, True))

    def _model(self, rows: ArrayRows) -> Model:
        """Check that the rows can carry the mixture, and describe what is to be fitted."""
        family, k, (n, d) = FAMILIES[self.covariance_type], self.n_components, rows.shape
        if n < k:
            raise ValueError(
                f"Expected n_samples >= n_components but got n_components = {k}, n_samples = {n}."
            )
        if family.dense and k * d * d > _MOST_NUMBERS:
            raise ValueError(
                f"{k} covariance matrices of {d} columns hold {k * d * d:,} numbers, over the "
                f"limit of {_MOST_NUMBERS:,}. Use covariance_type='diag', or fewer columns."
            )
        columns = describe(rows)
        if (distinct := len(distinct_rows(rows, k + 1))) < k:
            raise ValueError(
                f"X has fewer distinct rows ({distinct}) than n_components ({k}). "
                "Lower n_components."
            )
        if k in (1, distinct):  # There is no choice to be made, so rounding cannot mislead it.
            columns = replace(columns, step=np.zeros(d))
        if isinstance(self.reg_covar, str):
            return Model(family, columns)
        return Model(family, columns, ridge=float(self.reg_covar), floored=False)

    def _fit(self, rows: ArrayRows, model: Model, warm: bool) -> Fit:
        k, d, family = self.n_components, rows.shape[1], model.family
        given = check_given(self.weights_init, self.means_init, self.precisions_init, family, k, d)

        def finish(start: Gaussians, model: Model = model) -> Fit:
            return run_em(rows, model, start, self.tol, self.max_iter, "finishing")

        if warm:
            if (
                self.precisions_cholesky_.shape != family.public_shape(k, d)
                or len(self.means_) != k
            ):
                raise ValueError(
                    "With warm_start, n_components and covariance_type must not change."
                )
            return finish(self._density().completed())
        if self.init_params == "auto" and not given.count and not self.warm_start:
            fit = best_fit(rows, model, k, self.n_init - 1, generator(self.random_state), finish)
            return fit.take(reading_order(fit.gaussians.means, np.sqrt(model.columns.variance)))
        seed = self.random_state
        is_generator = isinstance(seed, np.random.Generator)
        state = check_random_state(generator(seed).integers(2**31) if is_generator else seed)
        fits = (
            finish(initial(rows, model, k, self.init_params, given, state))
            for _ in range(1 if given.count == 3 else self.n_init)
        )
        return max(fits, key=lambda fit: merit(fit, model, rows.total_weight))

    def _store(self, fit: Fit, model: Model, rows: ArrayRows) -> None:
        gaussians, family, outcome = fit.gaussians, model.family, fit.outcome
        roots = gaussians.whiteners.swapaxes(1, -1) if family.dense else gaussians.whiteners
        precisions = gram(gaussians.whiteners)
        # float32 attributes for float32 data, unless they would overflow.
        largest = max(gaussians.covariances.max(), precisions.max())
        dtype = rows.dtype if largest < 1e36 else np.float64
        self.weights_: Array = gaussians.weights.astype(dtype)
        self.means_: Array = gaussians.means.astype(dtype)
        self.covariances_: Array = family.public(gaussians.covariances).astype(dtype)
        self.precisions_: Array = family.public(precisions).astype(dtype)
        self.precisions_cholesky_: Array = family.public(roots).astype(dtype, order="C")
        self.converged_ = outcome.converged
        self.n_iter_ = len(outcome.history)
        self.lower_bound_ = outcome.objective
        self.lower_bounds_ = list(outcome.history)
        self._stream = generator(self.random_state).spawn(1)[0]
        self.diagnosis_ = Diagnosis(
            (check_convergence(outcome), check_collapse(fit, model, rows.total_weight))
        )

    def _density(self) -> Density:
        """Read the mixture from the public attributes, which users may have set by hand."""
        family, means = FAMILIES[self.covariance_type], np.asarray(self.means_, np.float64)
        roots = family.compact(self.precisions_cholesky_, means.shape[1])
        return Density(np.asarray(self.weights_, np.float64), means, triangular(roots))

    def _rows(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> ArrayRows:
        if not hasattr(self, "means_"):
            check_is_fitted(self, "means_")
        return weigh(check_new_table(self, X, np.shape(self.means_)[1]), sample_weight)

    def _per_row(self, X: ArrayLike, output: Output) -> Array:
        return per_row(self._rows(X), self._density(), output)

    def _score(self, rows: ArrayRows) -> float:
        score = log_likelihood(rows, self._density())
        if not np.isfinite(score):
            require_finite(rows)
            return -np.inf
        return score

    def _n_parameters(self) -> int:
        return FAMILIES[self.covariance_type].n_parameters(*self.means_.shape)

    def _criterion(self, rows: ArrayRows, penalty: float) -> float:
        return -2 * self._score(rows) * rows.total_weight + penalty * self._n_parameters()
