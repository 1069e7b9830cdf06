"""Random models against live R. `--random-cases 5000` runs more of them."""

import checks
import numpy as np
import pytest
from generate import near_copy_case, random_case
from oracle import assert_same, decode, encode, live

import samefit as sf
from samefit.data.columns import to_pandas
from samefit.formula.terms import terms_of
from samefit.rbridge.session import RError

pytestmark = pytest.mark.live_r


def new_rows(m):
    """Fitted rows, so that every level is known, with two columns changed."""
    table = m.frame.table.take(m.frame.with_weight.positions)
    new = {name: to_pandas(table[name]) for name in table.names}
    return new | {"u": new["u"][::-1], "x3": new["x3"] / 2}


def step_trace(m):
    return checks.printed(lambda: sf.step(m).rank)


# sandwich squares the condition number, and takes residuals under 2e-16 for zero whatever their
# scale. Where either matters, it gets orthonormal columns and a response in units of sigma.
_SANDWICH = """{{ if (kappa(scale(Xw, FALSE), exact = TRUE) < 100 && sigma(plain) * min(sqrt(colMeans(Xw^2))) > 1e-4)
    sandwich::vcovHC(plain, "{0}")
  else {{ qr <- qr(Xw, tol = 1e-14); back <- backsolve(qr.R(qr), diag(ncol(X))) * sigma(plain)
    V <- back %*% sandwich::vcovHC(lm(I(yw / sigma(plain)) ~ 0 + qr.Q(qr)), "{0}") %*% t(back)
    `dimnames<-`(V, list(colnames(X), colnames(X))) }} }}"""
CHECKS = checks.CORE | checks.MORE | checks.INFLUENCE | checks.TESTS
CHECKS |= {
    "predict": (
        lambda m: sf.predict(m, new_rows(m), "prediction", weights=2).to_numpy(),
        """{ new <- data[rownames(model.frame(plain)), ]; new$u <- rev(new$u); new$x3 <- new$x3 / 2
        unname(predict(m, new, interval = "prediction", weights = 2)) }""",
    ),
    "step": (step_trace, "paste(capture.output(cat(step(m)$rank)), collapse = '\\n')"),
    # Where adding terms reorders a label or loses a removed variable's gaps, R's table is of
    # another model than the one fitted.
    "add1": (
        lambda m: sf.add1(m, "~ . + I(u^3) + cut(v, 3)", test="F").table,
        """{ a <- add1(plain, ~ . + I(u^3) + cut(v, 3), test = "F")
        if (abs(a$RSS[1] / deviance(plain) - 1) < 1e-6) table(a) else "R is wrong" }""",
    ),
    # R's sum of squares for a term with no degrees of freedom is rounding noise.
    "drop1": (
        checks.TESTS["drop1"][0],
        "{ a <- drop1(plain, test = 'F'); a[a$Df %in% 0, 2] <- 0; table(a) }",
    ),
    # lmtest inverts X'X, which squares the condition number, so it gets orthonormal columns.
    "dwtest": (
        checks.TESTS["dwtest"][0],
        "lmtest::dwtest(yw ~ 0 + qr.Q(qr(Xw)), exact = FALSE)$p.value",
    ),
    "leave one out": (
        lambda m: sf.rstandard(m, "predictive"),
        "unname(rstandard(m, type = 'predictive'))",
    ),
    "HC1": (checks.TESTS["HC1"][0], _SANDWICH.format("HC1")),
    "HC3 matrix": (lambda m: sf.vcov(m, "HC3"), _SANDWICH.format("HC3")),
    # car misjudges ranks when columns differ much in scale, refuses a tiny residual sum of squares,
    # and refits an aliased model to the wrong rows or weights. There, R's anova adds each term to
    # those that do not contain it.
    "type 2": (
        lambda m: sf.anova(m, type=2).table.iloc[:-1, :2].to_numpy(),
        """if (!anyNA(coef(plain)) && kappa(Xw, exact = TRUE) < 1e3 && deviance(plain) > 1e-6)
          unname(head(table(car::Anova(plain)), -1)[, 1:2, drop = FALSE])
        else { A <- model.matrix(plain); a <- attr(A, "assign"); f <- attr(terms(plain), "factors") > 0
        t(sapply(seq_len(ncol(f)), function(j) {
          containing <- which(colSums(f[f[, j], , drop = FALSE]) == sum(f[, j]))
          others <- cbind(0, A[, !a %in% containing]); own <- A[, a == j]
          reordered <- lm(y ~ 0 + others + own, weights = w, tol = if (anyNA(coef(plain))) 1e-7 else 1e-12)
          in_order <- lm(y ~ 0 + cbind(0, A[, !a %in% setdiff(containing, j)]), weights = w)
          # A rounded copy can be aliased in one order and not in another. The model's own decides.
          added <- if (in_order$rank == reordered$rank) as.data.frame(anova(reordered))["own", 2:1, drop = FALSE]
            else anova(lm(y ~ 0 + others, weights = w), in_order)[2, 4:3]
          if (isTRUE(added[[2]] > 0)) unname(unlist(added)) else c(NA, 0) })) }""",
    ),
    "drop1 text": (
        checks.TESTS["drop1 text"][0],
        "{ a <- drop1(plain, test = 'F'); a[a$Df %in% 0, 2] <- 0; shown(a) }",
    ),
    # The middle of a polynomial contrast is 1e-17 for 0, and a column may hold nothing else.
    "matrix": (
        lambda m: (x := checks.MORE["matrix"][0](m)).mask(
            (x.abs() < 1e-15) & x.columns.str.contains(".L", regex=False), 0
        ),
        """{ x <- `rownames<-`(model.matrix(m), NULL)
        x[abs(x) < 1e-15 & grepl(".L", colnames(x), fixed = TRUE)[col(x)]] <- 0; x }""",
    ),
    "condition": (None, "if (ncol(X)) kappa(scale(Xw, FALSE), exact = TRUE) else 1"),
    "free": (None, "min(1, (1 - hatvalues(plain))[hatvalues(plain) < 1])"),
}
del CHECKS["type 2 text"], CHECKS["HC3"]
BY_ROW = {
    *checks.INFLUENCE,
    "leave one out",
    "fitted",
    "residuals",
    "pearson residuals",
    "fit errors",
}


def departure(key, m, formula):
    """Why R's answer is not the standard here. Each is in docs/differences.md, with its own test."""
    zero_weights = not isinstance(m.frame.has_weight, slice)
    if key in BY_ROW and m.settings.na_action == "exclude":
        if zero_weights and m.dropped:
            return "R pads the wrong rows"
        if m.frame.chosen is not None and (m.frame.chosen < 0).any():
            return "R pads with rows that are not in the data"
    if (key == "predict" and m.aliased) or (key == "fit errors" and m.aliased and zero_weights):
        return "R gives arbitrary numbers for rows that cannot be estimated"
    if key == "step" and zero_weights:
        return "R counts rows of zero weight in the AIC"
    if key in ("drop1", "drop1 text", "step") and m.has_offset and not m.design.intercept:
        return "R forgets the offset when no column is left"
    if key.startswith("outlier") and m.df_residual > 2:
        largest = sf.rstudent(m).abs().nlargest(len(sf.outlier_test(m).table) + 1).to_numpy()
        if np.isclose(largest[1:], largest[:-1], rtol=1e-7).any():
            return "two rows tie, and rounding picks one"
    if key == "summary text" and m.df_residual <= 5:
        if formula.startswith("scale("):
            return "R lists the residuals, and with them the attributes of scale()"
        if sf.hatvalues(m).max() == 1:
            return "R lists the residuals, and the layout follows the noise in those that are zero"
    if key in ("overall", "summary text") and m.has_weights and not m.rank:
        return "with no coefficients, R counts rows of zero weight and forgets the missing ones"
    if key == "influence text" and m.rank and m.df_residual > 2:
        changes = np.abs(sf.dfbetas(m).to_numpy())
        if ((changes > 0) & (changes < 1e-12)).any():
            return "the layout follows the noise in changes that are zero; the numbers are compared"
    if key == "type 2" and not m.terms.terms:
        return "no terms: see the awkward fits"
    if key == "bgtest" and m.df_residual > 2 and sf.bgtest(m, 2).parameter < 2:
        return "lmtest counts a lag that adds nothing"
    if m.df_residual < 3 and key not in checks.CORE | checks.MORE:
        return "too few residual degrees of freedom: see the awkward fits"
    if not m.rank and key not in checks.CORE:
        return "no coefficients: see the awkward fits"
    return None


def pytest_generate_tests(metafunc):
    count = metafunc.config.getoption("--random-cases")
    if metafunc.function is test_near_copies:
        count //= 5
    metafunc.parametrize("seed", range(count))


def differences(formula, data, options, near_copy=False):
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
        if noise / answers["free"] > 1e-3 and key in BY_ROW | {
            "HC3 matrix",
            "drop1",
            "drop1 text",
            "step",
        }:
            continue  # a leverage is 1 to within R's rounding, so its answer has no digits
        try:
            if answers[key] is None and key == "predict" and "cut(" in formula:
                continue  # R cuts the new rows afresh, and stops at the new levels
            if answers[key] is None and key not in checks.CORE:
                with pytest.raises(sf.SamefitError):
                    checks.run(check, m)
                continue
            if str(answers[key]) == "R is wrong":
                assert_same(checks.run(check, m).RSS.iloc[0], sf.deviance(m))
                continue
            own = noise / answers["free"] if key in BY_ROW | {"HC3 matrix"} else noise
            own *= answers["condition"] if key == "vif" else 1  # car takes determinants of X'X
            if near_copy and m.aliased and key == "drop1 text":
                continue  # it can show ten digits of what is compared to five below
            if near_copy and m.aliased and key in ("drop1", "type 2"):
                own = max(own, 1e-7)  # R refits with the copy, which is equal only to within `tol`
            checks.compare(
                key, checks.run(check, m), answers[key], max(1e-8, 100 * own), max(1e-12, 100 * own)
            )
        except (AssertionError, sf.SamefitError, pytest.fail.Exception) as error:
            yield key, m, error


def test_random_model(seed):
    assert not [f"{key}: {error}" for key, _, error in differences(*random_case(seed))]


def test_near_copies(seed):
    assert not [f"{key}: {error}" for key, _, error in differences(*near_copy_case(seed), True)]
