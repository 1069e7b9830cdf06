"""The public names."""

from .correlation.corrtest import corrtest
from .correlation.matrices import cor, cov
from .correlation.partial import pcor, spcor
from .correlation.single import cor_test
from .data.datasets import dataset
from .data.files.read import read
from .diagnostics.collinearity import vif
from .diagnostics.durbin_watson import dwtest
from .diagnostics.influence import (
    cooks_distance,
    covratio,
    dfbeta,
    dfbetas,
    dffits,
    hatvalues,
    influence_measures,
    rstandard,
    rstudent,
)
from .diagnostics.normality import shapiro_test
from .diagnostics.outliers import outlier_test
from .diagnostics.residual_tests import bgtest, bptest, resettest
from .errors import SamefitError, SamefitWarning
from .inference.anova import anova
from .inference.hypothesis import linear_hypothesis
from .inference.intervals import confint, predict
from .inference.standardized import coef_sd, multiple_r
from .inference.summary import summary
from .inference.tukey import tukey_hsd
from .linear_model import LinearModel, fit, lm
from .models.accessors import (
    aic,
    bic,
    coef,
    deviance,
    df_residual,
    extract_aic,
    fitted,
    log_lik,
    model_matrix,
    nobs,
    resid,
    residuals,
    sigma,
    vcov,
)
from .plots import plot
from .plots.correlations import pairs
from .plots.fit_line import plot_fit
from .rbridge.script import r_script
from .rbridge.verify import verify
from .selection.cross_validation import cross_validate
from .selection.regsubsets import regsubsets
from .selection.single_terms import add1, drop1
from .selection.stepwise import step
from .selection.update import update
from .tidying import augment, glance, tidy

__all__ = [
    "LinearModel",
    "SamefitError",
    "SamefitWarning",
    "add1",
    "aic",
    "anova",
    "augment",
    "bgtest",
    "bic",
    "bptest",
    "coef",
    "coef_sd",
    "confint",
    "cooks_distance",
    "cor",
    "cor_test",
    "corrtest",
    "cov",
    "covratio",
    "cross_validate",
    "dataset",
    "deviance",
    "df_residual",
    "dfbeta",
    "dfbetas",
    "dffits",
    "drop1",
    "dwtest",
    "extract_aic",
    "fit",
    "fitted",
    "glance",
    "hatvalues",
    "influence_measures",
    "linear_hypothesis",
    "lm",
    "log_lik",
    "model_matrix",
    "multiple_r",
    "nobs",
    "outlier_test",
    "pairs",
    "pcor",
    "plot",
    "plot_fit",
    "predict",
    "r_script",
    "read",
    "regsubsets",
    "resettest",
    "resid",
    "residuals",
    "rstandard",
    "rstudent",
    "shapiro_test",
    "sigma",
    "spcor",
    "step",
    "summary",
    "tidy",
    "tukey_hsd",
    "update",
    "vcov",
    "verify",
    "vif",
]
