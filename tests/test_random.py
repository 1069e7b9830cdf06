"""Random models against live R. `--random-cases 5000` runs more of them."""

import numpy as np
import pytest

import checks
import samefit as sf
from generate import random_case
from oracle import decode, encode, live
from samefit.formula.terms import terms_of
from samefit.rbridge.session import RError

pytestmark = pytest.mark.live_r


def new_rows(m):
    """Fitted rows, so that every level is known, with two columns changed."""
    new = m.frame.table._data.iloc[m.frame.weighted.positions]
    return new.assign(u=new["u"].to_numpy()[::-1], x3=new["x3"] / 2)


def step_trace(m):
    return checks.printed(lambda: sf.step(m).formula)


_SANDWICH = """{{ qr <- qr(Xw, tol = 1e-14); Q <- qr.Q(qr); h <- rowSums(Q^2); e <- qr.resid(qr, yw)
  V <- tcrossprod(backsolve(qr.R(qr), t(Q * e {}))); dimnames(V) <- list(colnames(X), colnames(X)); V }}"""
CHECKS = checks.CORE | checks.MORE | checks.INFLUENCE | checks.TESTS
CHECKS |= {
    "predict": (
        lambda m: sf.predict(m, new_rows(m), "prediction", weights=2).to_numpy(),
        """{ new <- data[rownames(model.frame(plain)), ]; new$u <- rev(new$u); new$x3 <- new$x3 / 2
        unname(predict(m, new, interval = "prediction", weights = 2)) }""",
    ),
    "step": (step_trace, "paste(capture.output(cat(deparse1(formula(step(m))))), collapse = '\\n')"),
    "add1": (lambda m: sf.add1(m, "~ . + I(u^3) + cut(v, 3)", test="F").table, "table(add1(plain, ~ . + I(u^3) + cut(v, 3), test = 'F'))"),
    "leave one out": (lambda m: sf.rstandard(m, "predictive"), "unname(rstandard(m, type = 'predictive'))"),
    # sandwich takes residuals under 2e-16 for zero whatever their scale, so its formula is written out.
    "HC1": (checks.TESTS["HC1"][0], _SANDWICH.format("* sqrt(nrow(X) / plain$df.residual)")),
    "HC3 matrix": (lambda m: sf.vcov(m, "HC3"), _SANDWICH.format("/ ifelse(h > 1 - 1e-13, NaN, 1 - h)")),
    # car misjudges ranks when columns differ much in scale, so the models are compared outright.
    "type 2": (
        lambda m: sf.anova(m, type=2).table.iloc[:-1, :2].to_numpy(),
        """{ A <- model.matrix(plain); a <- attr(A, "assign"); f <- attr(terms(plain), "factors") > 0
        t(sapply(seq_len(ncol(f)), function(j) {
          others <- !a %in% which(colSums(f[f[, j], , drop = FALSE]) == sum(f[, j]))
          qr <- qr(cbind(A[, others], A[, a == j]) * sqrt(w)); own <- which(qr$pivot[seq_len(qr$rank)] > sum(others))
          c(if (length(own)) sum(qr.qty(qr, yw)[own]^2) else NA, length(own)) })) }""",
    ),
    "condition": (None, "if (ncol(X)) kappa(scale(Xw, FALSE), exact = TRUE) else 1"),
    "free": (None, "min(1, (1 - hatvalues(plain))[hatvalues(plain) < 1])"),
}
del CHECKS["type 2 text"], CHECKS["HC3"]
BY_ROW = {*checks.INFLUENCE, "leave one out", "fitted", "residuals", "pearson residuals", "fit errors"}


def departure(key, m, formula):
    """Why R's answer is not the standard here. Each is in docs/differences.md, with its own test."""
    zero_weights = not isinstance(m.frame.weighing, slice)
    if key in BY_ROW and m.settings.na_action == "exclude":
        if zero_weights and m.dropped:
            return "R pads the wrong rows"
        if m.frame.chosen is not None and (m.frame.chosen < 0).any():
            return "R pads with rows that are not in the data"
    if key == "predict" and m.aliased or (key == "fit errors" and m.aliased and zero_weights):
        return "R gives arbitrary numbers for rows that cannot be estimated"
    if key == "step" and zero_weights:
        return "R counts rows of zero weight in the AIC"
    if key in ("drop1", "drop1 text", "step") and m.has_offset and not m.design.intercept:
        return "R forgets the offset when no column is left"
    if m.df_residual < 3 and key not in checks.CORE | checks.MORE:
        return "too few residual degrees of freedom: see the awkward fits"
    if not m.rank and key not in checks.CORE:
        return "no coefficients: see the awkward fits"
    return None


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(metafunc.config.getoption("--random-cases")))


def differences(seed):
    formula, data, options = random_case(seed)
    if "g" not in {v for term in terms_of(formula, tuple(data)).terms for v in term}:
        options.pop("contrasts", None)
    print(formula, options)
    try:
        answers = decode(encode(live(checks.r_program(formula, options, CHECKS), data=data)))
    except RError:
        with pytest.raises(sf.SamefitError):
            sf.fit(formula, data, **options)
        return
    m = checks.run((lambda _: sf.fit(formula, data, **options),), None)
    # R's own error grows with the condition number, and with leverages close to one.
    noise = 1e-15 * answers["condition"]
    for key, check in CHECKS.items():
        if check[0] is None or departure(key, m, formula):
            continue
        try:
            if answers[key] is None:
                assert key not in checks.CORE, f"R has no {key}"
                continue
            own = noise / answers["free"] if key in BY_ROW | {"HC3 matrix"} else noise
            checks.compare(key, checks.run(check, m), answers[key], max(1e-8, 100 * own), max(1e-12, 100 * own))
        except (AssertionError, sf.SamefitError) as error:
            yield key, m, error


def test_random_model(seed):
    assert not [f"{key}: {error}" for key, _, error in differences(seed)]
