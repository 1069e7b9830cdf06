"""R's linear-model and correlation workflow in Python."""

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
    outlier_test,
    rstandard,
    rstudent,
)
from .diagnostics.normality import shapiro_test
from .diagnostics.residual_tests import bgtest, bptest, resettest
from .errors import SamefitError, SamefitWarning
from .files.datasets import dataset
from .inference.anova import anova
from .inference.hypothesis import linear_hypothesis
from .inference.intervals import confint, predict
from .inference.standardized import coef_sd, multiple_r
from .inference.summary import summary
from .inference.tukey import tukey_hsd
from .linear_model import LinearModel, fit, lm
from .model.accessors import (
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
    residuals,
    sigma,
    vcov,
)
from .selection.cross_validation import cross_validate
from .selection.regsubsets import regsubsets
from .selection.stepwise import add1, drop1, step
from .selection.update import update
