"""statsmodels' families and links under R's names, with R's starting values and bounds."""

import copy
from dataclasses import dataclass, replace

import numpy as np
from statsmodels.genmod import families
from statsmodels.genmod.families import links

from ...data.vector import doubles
from ...design.frame import Frame, numeric_response
from ...errors import SamefitError, choose, listing, suggestion, warn
from ...formula.terms import Terms
from ...linalg.lengths import EPSILON
from ...rlang.parse import parse
from ...rlang.tree import Call, Name, Node, Text


class _CLogLog(links.CLogLog):
    def inverse(self, z: np.ndarray) -> np.ndarray:
        # statsmodels subtracts from one, which loses the digits of a small probability.
        return np.asarray(-np.expm1(-np.exp(z)))


_LINKS = {
    "identity": links.Identity,
    "log": links.Log,
    "inverse": links.InversePower,
    "sqrt": links.Sqrt,
    "1/mu^2": links.InverseSquared,
    "logit": links.Logit,
    "probit": links.Probit,
    "cauchit": links.Cauchy,
    "cloglog": _CLogLog,
}
_PROBABILITY_LINKS = ("logit", "probit", "cauchit", "cloglog")
_DISTRIBUTIONS = {  # with each one's default link
    "gaussian": (families.Gaussian, "identity"),
    "binomial": (families.Binomial, "logit"),
    "poisson": (families.Poisson, "log"),
    "Gamma": (families.Gamma, "inverse"),
    "inverse.gaussian": (families.InverseGaussian, "1/mu^2"),
}
NAMES = [*_DISTRIBUTIONS, "quasibinomial", "quasipoisson"]
_LOGIT_LIMIT = 30  # beyond which R's logistic curve is flat


@dataclass(frozen=True, eq=False)
class Family:
    """`written` is the family as R's call shows it. `statsmodels` has the variance and deviance."""

    name: str
    link_name: str
    written: Node
    statsmodels: families.Family

    @property
    def distribution(self) -> str:
        return self.name.removeprefix("quasi")

    @property
    def link(self) -> links.Link:
        return self.statsmodels.link

    @property
    def has_fixed_dispersion(self) -> bool:
        return self.name in ("binomial", "poisson")

    @property
    def has_asymptote(self) -> bool:
        """Whether the mean nears a bound as the linear predictor runs off to infinity."""
        return self.link_name in (*_PROBABILITY_LINKS, "log")

    @property
    def has_likelihood(self) -> bool:
        return self.name == self.distribution

    @np.errstate(all="ignore")
    def mean(self, linear: np.ndarray) -> np.ndarray:
        """As in R, it stays a rounding error away from 0 and 1, so that no weight is infinite."""
        mean = np.asarray(self.link.inverse(self._flattened(linear)))
        if self.link_name in _PROBABILITY_LINKS:
            return mean.clip(EPSILON, 1 - EPSILON)
        return np.maximum(mean, EPSILON) if self.link_name == "log" else mean

    @np.errstate(all="ignore")
    def slope(self, linear: np.ndarray) -> np.ndarray:
        """The derivative of the mean with respect to the linear predictor."""
        slope = np.asarray(self.link.inverse_deriv(self._flattened(linear)))
        return np.maximum(slope, EPSILON) if self.has_asymptote else slope

    def ends_of_mean(self, linear: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The lower and upper ends of the mean's interval, from the `ends` around `linear`."""
        if self.link_name in ("inverse", "1/mu^2", "sqrt"):
            # At zero the mean is infinite or turns back, so an interval that reaches zero stops there.
            is_across_zero = np.sign(ends) * np.sign(linear) < 0
            ends = np.where(is_across_zero, np.copysign(0.0, linear), ends)
            ends[:, np.isnan(self.mean(linear))] = np.nan
        return np.sort(self.mean(ends), axis=0)

    def _flattened(self, linear: np.ndarray) -> np.ndarray:
        """A logit beyond the limit is moved so far out that the bounds on mean and slope apply."""
        if self.link_name != "logit":
            return linear
        far = np.abs(linear) > _LOGIT_LIMIT
        return np.where(far, np.sign(linear) * 2 * _LOGIT_LIMIT, linear) if far.any() else linear

    def is_valid(self, linear: np.ndarray, mean: np.ndarray) -> bool:
        """Whether these are values that the link and the distribution allow."""
        lowest, highest = mean.min(), mean.max()
        if not np.isfinite(linear).all():
            return False
        if self.link_name in ("sqrt", "1/mu^2") and not linear.min() > 0:
            return False
        if self.distribution == "binomial":
            return bool(lowest > 0 and highest < 1)
        is_positive = self.distribution in ("poisson", "Gamma")
        return bool(lowest > (0 if is_positive else -np.inf) and highest < np.inf)

    def first_mean(self, frame: Frame) -> np.ndarray:
        """The response, moved off the edge of its range (McCullagh and Nelder, 1989, section 2.5)."""
        response = frame.response_at_rows()
        if self.distribution == "binomial":
            trials = self.trials(frame)
            return np.asarray((trials * response + 0.5) / (trials + 1))
        return response + 0.1 if self.distribution == "poisson" else response

    def first_mean_of_refit(self, frame: Frame) -> np.ndarray:
        """Within its tables, R starts a binomial as if prior weights were further trials."""
        assert frame.response is not None
        return self.first_mean(replace(frame, response_values=doubles(frame.response)))

    def observed(self, terms: Terms, frame: Frame) -> Frame:
        """`frame` with a response of numbers. A binomial's is a share, and its weights count trials."""
        values = frame.response_values
        assert values is not None
        if frame.response is not None and frame.response.dtype == float:
            return frame
        if self.distribution != "binomial" or frame.response is not None:
            return replace(frame, response=numeric_response(terms, frame).astype(float, copy=False))
        if values.coded:  # the first level is failure, and any other success
            return replace(frame, response=(values.data > 0).astype(float))
        if len(values.data) != 2:
            raise SamefitError(
                "A binomial response of several columns is cbind(successes, failures)."
            )
        successes, trials = values.data[0], values.data.sum(axis=0)
        weights = trials if frame.weights is None else trials * frame.weights
        return replace(frame, response=successes / np.where(trials, trials, 1), weights=weights)

    def check_range(self, terms: Terms, frame: Frame) -> None:
        """Refuses an `observed` frame whose response the distribution cannot have."""
        assert frame.response_values is not None
        rows = frame.with_weight
        response = rows.response_at_rows()
        levels = frame.response_values.labels if frame.response_values.coded else ()
        if len(levels) > 2 and isinstance(terms.response, Name):
            name = terms.response_label
            warn(
                f"{name} has {len(levels)} levels. As in R, {levels[0]!r} is failure, and "
                f"{listing(levels[1:])} are all success. If you mean that, write factor({name})."
            )
        if self.distribution == "binomial" and frame.response_values.data.ndim == 2:
            rows = frame
            wrong = (frame.at_rows(frame.response_values.data) < 0).any(axis=0)
            allowed = "counts of zero or more, as in cbind(successes, trials - successes)"
        elif self.distribution == "binomial":
            wrong = (response < 0) | (response > 1)
            allowed = "from 0 to 1, a factor, or cbind(successes, failures)"
        elif self.distribution == "poisson":
            wrong, allowed = response < 0, "zero or more"
        elif self.distribution == "gaussian":
            return
        else:
            wrong, allowed = response <= 0, "positive"
        if wrong.any():
            row = frame.table.row(rows.positions[wrong.argmax()])
            raise SamefitError(
                f"For the {self.name} family, {terms.response_label} must be {allowed}. "
                f"It is not in {row}."
            )

    def trials(self, frame: Frame) -> np.ndarray:
        """For each row of an `observed` binomial frame. Without counts, the weights are the trials."""
        assert frame.response_values is not None
        counts = frame.response_values.data
        if counts.ndim == 2:
            return frame.at_rows(counts).sum(axis=0)
        return frame.weights_at_rows()

    def log_likelihood(self, frame: Frame, mean: np.ndarray, dispersion: float) -> float:
        """Of an `observed` frame's rows, which must all have weight."""
        response, weights = frame.response_at_rows(), frame.weights_at_rows()
        family = self.statsmodels
        if self.name == "gaussian":
            return float(family.loglike(response, mean, var_weights=weights, scale=dispersion))
        if self.name == "poisson" and not is_whole(response):
            return -np.inf  # a fraction is not a possible count
        if self.name == "binomial":
            trials = self.trials(frame)
            family = copy.copy(family)
            family.n = np.rint(trials)
            response = np.rint(trials * response) / np.maximum(family.n, 1)
            weights = weights / trials
        return float(family.loglike(response, mean, freq_weights=weights, scale=dispersion))


def is_whole(values: np.ndarray) -> bool:
    values = values[values != np.rint(values)]
    return bool((np.abs(values - np.rint(values)) <= 1e-7 * np.maximum(1, np.abs(values))).all())


def family_of(given: object) -> Family:
    """From R's text, such as "binomial(link = 'probit')", or from a statsmodels family."""
    if isinstance(given, Family):
        return given
    if isinstance(given, type) and issubclass(given, families.Family):
        given = given()
    if isinstance(given, families.Family):
        given = _as_text(given)
    if not isinstance(given, str):
        raise SamefitError(f'family must be text such as "binomial", not {type(given).__name__}.')
    match written := parse(given):
        case Name(name) | Call(name, ()):
            link = None
        case Call(name, (Text(link) | Name(link),), (None | "link",)):
            pass
        case Call(name) if name not in NAMES:
            link = None
        case _:
            raise SamefitError(
                f"family must be written as \"binomial(link = 'probit')\", not {given!r}."
            )
    if name not in NAMES:
        raise SamefitError(f"There is no family {name!r}. {suggestion(name, NAMES)}")
    distribution, default = _DISTRIBUTIONS[name.removeprefix("quasi")]
    link = choose("link", link or default, list(_LINKS))
    family = distribution()
    # statsmodels' own setter refuses pairs that R allows, such as Gamma and sqrt.
    family._link = _LINKS[link]()
    return Family(name, link, written, family)


def _as_text(family: families.Family) -> str:
    names = {kind: name for name, (kind, _) in _DISTRIBUTIONS.items()}
    link_names = {kind: name for name, kind in _LINKS.items()} | {links.CLogLog: "cloglog"}
    link = next(
        (link_names[kind] for kind in type(family.link).__mro__ if kind in link_names), None
    )
    # These two inherit from Logit, and so would pass for it.
    is_other_curve = isinstance(family.link, links.LogLog) or type(family.link) is links.CDFLink
    if type(family) not in names or link is None or is_other_curve:
        raise SamefitError(
            f"R has no family {type(family).__name__} with the link {type(family.link).__name__}. "
            f"The families are {listing(NAMES)}."
        )
    name = names[type(family)]
    return name if link == _DISTRIBUTIONS[name][1] else f"{name}(link = '{link}')"
