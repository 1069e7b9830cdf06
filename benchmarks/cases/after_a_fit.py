"""Other fits, and calls on a fit with a factor, weights and missing values."""

import io

import polars as pl
from cases.headline import coefficient_table, plain
from matplotlib import pyplot
from scipy import stats
from tables import formula, of
from timing import Case

import samefit as sf


def saved_plot(m):
    sf.plot(m).savefig(io.BytesIO())
    pyplot.close("all")


TEXT = formula(6) + " + g"
ON_A_MODEL = {
    "printed summary": (lambda m: str(sf.summary(m)), "capture.output(summary(m))"),
    "`anova`": (sf.anova, "anova(m)"),
    "`anova`, type 2": (lambda m: sf.anova(m, type=2), "car::Anova(m)"),
    "`anova`, type 3": (
        lambda m: sf.anova(m, type=3),
        "car::Anova(update(m, contrasts = list(g = 'contr.sum')), type = 3)",
    ),
    "`confint`": (sf.confint, "confint(m)"),
    "`predict`": (sf.predict, "predict(m)"),
    "`residuals`": (sf.residuals, "residuals(m)"),
    "`aic`": (sf.aic, "AIC(m)"),
    "`model_matrix`": (sf.model_matrix, "model.matrix(m)"),
    "`cooks_distance`": (sf.cooks_distance, "cooks.distance(m)"),
    "`dfbetas`": (sf.dfbetas, "dfbetas(m)"),
    "`outlier_test`": (sf.outlier_test, "car::outlierTest(m)"),
    "`vif`": (sf.vif, "car::vif(m)"),
    "`linear_hypothesis`": (
        lambda m: sf.linear_hypothesis(m, "x0 = x2"),
        "car::linearHypothesis(m, 'x0 = x2')",
    ),
    "`tukey_hsd`": (sf.tukey_hsd, "TukeyHSD(aov(m), 'g')"),
    "clustered `vcov`": (lambda m: sf.vcov(m, cluster="g"), "sandwich::vcovCL(m, m$model$g)"),
    "`bptest`": (sf.bptest, "lmtest::bptest(m)"),
    "`bgtest`": (sf.bgtest, "lmtest::bgtest(m)"),
    "`dwtest`": (sf.dwtest, "m$weights <- NULL; lmtest::dwtest(m)"),
    "`resettest`": (sf.resettest, "lmtest::resettest(m)"),
    "`drop1`": (sf.drop1, "drop1(m)"),
    "`add1`": (lambda m: sf.add1(m, "~ .^2"), "add1(m, ~ .^2)"),
    "`update`": (lambda m: sf.update(m, "~ . - x0"), "update(m, ~ . - x0)"),
    "`cross_validate`": (sf.cross_validate, "mean((resid(m) / (1 - hatvalues(m)))^2)"),
    "5-fold `cross_validate`": (
        lambda m: sf.cross_validate(m, 5, seed=1),
        f"e <- na.omit(d); boot::cv.glm(e, glm({TEXT}, data = e, weights = w), K = 5)",
    ),
    "`coef_sd`": (sf.coef_sd, "coef(m) * apply(model.matrix(m), 2, sd) / sd(m$model$y)"),
    "`plot` to a PNG": (
        saved_plot,
        "png(tempfile(), 900, 800); par(mfrow = c(2, 2)); plot(m); dev.off()",
    ),
    "`tidy`, `glance`": (lambda m: (sf.tidy(m), sf.glance(m)), "broom::tidy(m); broom::glance(m)"),
    "`augment`": (sf.augment, "broom::augment(m)"),
}
ON_A_TABLE = {
    "`cor`": (sf.cor, {"R": "cor(d)", "pandas": lambda d: d.corr()}),
    "`cov`": (sf.cov, {"R": "cov(d)", "pandas": lambda d: d.cov()}),
    "`cor`, Spearman": (
        lambda d: sf.cor(d, method="spearman"),
        {"R": "cor(d, method = 'spearman')", "scipy": stats.spearmanr},
    ),
    "`pcor`": (sf.pcor, {"ppcor": "ppcor::pcor(d)"}),
    "`spcor`": (sf.spcor, {"ppcor": "ppcor::spcor(d)"}),
    "`shapiro_test`": (
        lambda d: sf.shapiro_test(d.y.to_numpy()[:5000]),
        {"R": "shapiro.test(head(d$y, 5000))"},
    ),
}


def on_a_model(name, rows):
    """The fit is on the clock: R's does work, such as the residuals, that ours leaves for later."""
    ours, in_r = ON_A_MODEL[name]
    peers = {"R": f"m <- lm({TEXT}, d, weights = w); {in_r}"}
    data = of(rows, 6, levels=5, missing=0.01, shared=1)
    return Case(
        f"Fit and {name}, {rows:,}", data, lambda d: ours(sf.fit(TEXT, d, weights="w")), peers
    )


SPLINES = "y ~ splines::ns(x0, 4) + poly(x1, 3) + log(w) + cut(x2, 4)"
CASES = [
    plain(50, 3, ", polars", as_polars=True),
    plain(1_000_000, 20, ", polars", as_polars=True),
    plain(300_000, 12, ", correlated", shared=5),
    plain(20_000, 150, ", correlated", shared=5),
    plain(500, 8),
    *(
        coefficient_table(
            f"Coefficient table, {rows:,}, text, weights, NAs{note}",
            of(rows, 6, levels=5, missing=0.01),
            TEXT,
            None,
            "w",
            bool(note),
        )
        for rows in (80, 300_000)
        for note in ("", ", polars")
    ),
    *(
        Case(
            f"Splines, `poly` and `cut`, {rows:,}",
            of(rows, 3, levels=2),
            lambda d: sf.summary(sf.fit(SPLINES, d)),
            {"lm": f"summary(lm({SPLINES}, d))"},
        )
        for rows in (80, 300_000)
    ),
    *(on_a_model(name, rows) for name in ON_A_MODEL for rows in (80, 100_000)),
    *(
        Case(f"{name}, {rows:,} × 10", of(rows, 9), *ON_A_TABLE[name])
        for name in ON_A_TABLE
        for rows in (80, 100_000)
    ),
    Case(
        "`corrtest`, polars, 100,000 × 10",
        of(100_000, 9),
        sf.corrtest,
        {"pandas, no p": lambda d: d.corr()},
        lambda d: {"samefit": pl.from_pandas(d)},
    ),
]
