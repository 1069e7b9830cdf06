"""Each thing that is compared with R for a model: our call, and R's. Adding one is a line."""

import contextlib
import io
import warnings

import numpy as np
from oracle import assert_same, only_rounding

import samefit as sf


def figures(test):
    return np.array([test.statistic, *test.parameters.values(), test.p_value])


def printed(function, *arguments, **options):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        print(function(*arguments, **options))
    return output.getvalue()[:-1]


def overall(m):
    s = sf.summary(m)
    return [
        s.sigma,
        *s.df,
        s.r_squared,
        s.adj_r_squared,
        *([] if s.f_value is None else s.fstatistic),
    ]


# In R, `m` is the fit and `plain` the same without its rows of zero weight, which some of R's
# functions miscount. `moved` has the offset taken from the response, as lmtest ignores offsets.
PRELUDE = """
bs <- splines::bs; ns <- splines::ns
figures <- function(t) unname(c(t$statistic, t$parameter, t$p.value))
table <- function(a) { a <- as.data.frame(a); attr(a, "heading") <- NULL; as.matrix(a, rownames.force = TRUE) }
X <- model.matrix(plain)[, !is.na(coef(plain)), drop = FALSE]
w <- if (is.null(plain$weights)) rep(1, nrow(X)) else plain$weights
y <- model.response(model.frame(plain), "numeric") - if (is.null(plain$offset)) 0 else plain$offset
yw <- y * sqrt(w); Xw <- X * sqrt(w); moved <- lm(yw ~ 0 + Xw)
"""
CORE = {
    "print": (str, "shown(m)"),
    "coef": (sf.coef, "coef(m)"),
    "summary": (lambda m: sf.summary(m).coefficients, "coef(summary(m))"),
    "summary text": (lambda m: str(sf.summary(m)), "shown(summary(m))"),
    "overall": (
        overall,
        "with(summary(m), unname(c(sigma, df, r.squared, adj.r.squared, summary(m)$fstatistic)))",
    ),
    "anova": (lambda m: sf.anova(m).table, "table(anova(m))"),
    "anova text": (lambda m: str(sf.anova(m)), "shown(anova(m))"),
    "confint": (lambda m: sf.confint(m, level=0.9), "confint(m, level = 0.9)"),
    "fitted": (sf.fitted, "unname(fitted(m))"),
    "residuals": (sf.residuals, "unname(residuals(m))"),
    "likelihood": (
        lambda m: [
            sf.log_lik(m),
            sf.aic(m),
            sf.bic(m),
            *sf.extract_aic(m),
            sf.nobs(m),
            sf.deviance(m),
            sf.sigma(m),
        ],
        "c(logLik(m), AIC(m), BIC(m), extractAIC(plain), nobs(m), deviance(m), sigma(m))",
    ),
}
MORE = {
    "matrix": (
        lambda m: sf.model_matrix(m).reset_index(drop=True),
        "`rownames<-`(model.matrix(m), NULL)",
    ),
    "vcov": (sf.vcov, "vcov(m)"),
    "pearson residuals": (lambda m: sf.residuals(m, "pearson"), "unname(residuals(m, 'pearson'))"),
    "fit errors": (
        lambda m: sf.predict(m, se_fit=True).se_fit,
        "unname(predict(m, se.fit = TRUE)$se.fit)",
    ),
    "coef_sd": (
        sf.coef_sd,
        """{ f <- model.frame(m); v <- if (is.null(m$weights)) rep(1, nrow(f)) else m$weights
        s <- sqrt(diag(cov.wt(cbind(model.matrix(m), model.response(f, "numeric")), v)$cov))
        b <- coef(m) * s[-length(s)] / s[length(s)]; b[names(b) != "(Intercept)"] }""",
    ),
    "multiple_r": (sf.multiple_r, "sqrt(summary(m)$r.squared)"),
}
INFLUENCE = {
    name: (getattr(sf, name), f"unname({name.replace('_', '.')}(m))")
    for name in ["hatvalues", "rstandard", "rstudent", "cooks_distance", "dffits", "covratio"]
} | {
    "dfbeta": (sf.dfbeta, "`rownames<-`(dfbeta(m), NULL)"),
    "dfbetas": (sf.dfbetas, "`rownames<-`(dfbetas(m), NULL)"),
    "influence": (
        lambda m: sf.influence_measures(m).table,
        "`rownames<-`(influence.measures(m)$infmat, NULL)",
    ),
    "influence text": (lambda m: str(sf.influence_measures(m)), "shown(influence.measures(m))"),
    "outliers": (
        lambda m: sf.outlier_test(m).table.to_numpy().T.ravel(),
        "with(car::outlierTest(m), unname(c(rstudent, p, ifelse(bonf.p > 1, NA, bonf.p))))",
    ),
    "outlier text": (lambda m: str(sf.outlier_test(m)), "shown(car::outlierTest(m))"),
}
TESTS = {
    "vif": (sf.vif, "car::vif(m)"),
    "type 2": (lambda m: sf.anova(m, type=2).table, "table(car::Anova(m))"),
    "type 2 text": (lambda m: str(sf.anova(m, type=2)), "shown(car::Anova(m))"),
    "HC1": (lambda m: sf.vcov(m, "HC1"), "sandwich::vcovHC(plain, 'HC1')"),
    "HC3": (
        lambda m: sf.summary(m, vcov="HC3").coefficients,
        "`colnames<-`(lmtest::coeftest(plain, sandwich::vcovHC(plain))[, , drop = FALSE], colnames(coef(summary(m))))",
    ),
    "bptest": (
        lambda m: figures(sf.bptest(m)),
        """{ stopifnot(ncol(X) > 1)
        figures(if (is.null(plain$weights) && is.null(plain$offset)) lmtest::bptest(plain) else
          lmtest::bptest(moved, ~ 0 + X, data = data.frame(X = I(X)))) }""",
    ),
    "bgtest": (lambda m: figures(sf.bgtest(m, 2)), "figures(lmtest::bgtest(moved, 2))"),
    "dwtest": (
        lambda m: sf.dwtest(m, exact=False).p_value,
        "lmtest::dwtest(moved, exact = FALSE)$p.value",
    ),
    "drop1": (lambda m: sf.drop1(m, test="F").table, "table(drop1(plain, test = 'F'))"),
    "drop1 text": (lambda m: str(sf.drop1(m, test="F")), "shown(drop1(plain, test = 'F'))"),
}


def r_call(formula, options):
    """The lm call for `fit(formula, data, **options)`."""
    extra = ""
    for key in ("subset", "weights", "na_action", "contrasts", "offset"):
        if key == "contrasts" and key in options:
            extra += ", contrasts = list({})".format(
                ", ".join(f'`{k}` = "{v}"' for k, v in options[key].items())
            )
        elif key in options:
            extra += f", {key.replace('_', '.')} = {'na.' * (key == 'na_action')}{options[key]}"
    return f"lm({formula}, data = data{extra})"


def r_program(formula, options, checks):
    """R's answer to each check, or NULL where R stops."""
    weights = options.get("weights")
    positive = f"({weights}) > 0" + (f" & ({options['subset']})" if "subset" in options else "")
    plain = options | {"na_action": "omit"} | ({"subset": positive} if weights else {})
    answers = ",\n".join(
        f"`{name}` = tryCatch({code}, error = function(e) NULL)"
        for name, (_, code) in checks.items()
    )
    head, _, rest = PRELUDE.strip().partition("\n")
    return f"{head}\nm <- {r_call(formula, options)}\nplain <- {r_call(formula, plain)}\ntry({{{rest}}}, silent = TRUE)\nlist({answers})"


def run(check, m):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sf.SamefitWarning)
        return check[0](m)


def compare(name, ours, theirs, rtol=1e-8, floor=1e-12):
    if isinstance(theirs, str):
        if not only_rounding(ours, theirs, 2 if rtol <= 1e-8 else None, floor):
            assert_same(ours, theirs, where=name)
    elif theirs is None:
        raise AssertionError(f"{name}: R has no answer")
    elif name in ("dfbeta", "dfbetas", "influence", "vcov", "HC1", "HC3 matrix") and np.size(
        theirs
    ):
        # A whole column can be zero, so noise is judged against the whole matrix.
        assert_same(list(ours.columns), list(theirs.columns), where=name)
        assert_same(ours.to_numpy(), theirs.to_numpy(), rtol, floor, where=name)
    elif name in ("bptest", "bgtest", "outliers"):
        assert_same(ours, theirs, rtol, floor=0, where=name)  # these hold p-values
    elif np.size(theirs) or np.size(ours):
        assert_same(ours, theirs, rtol, floor, where=name)
