"""The public names."""

# These modules have no public name of their own, but register methods of the verbs.
# ruff: noqa: F401
from . import formula_functions as _formula_functions
from .diagnostics import augment as _augment
from .htests import describe as _describe
from .inference import anova as _anova
from .inference import deviance as _deviance
from .inference import glm_summary as _glm_summary
from .inference import predict as _predict
from .inference import profile as _profile
from .inference import responses as _responses
from .inference import summary as _summary
from .models.glm import residuals as _glm_residuals
from .plots import diagnostics as _panels
from .plots import intervals as _intervals
from .plots import scatter as _scatter
from .reports import coefficient_plot as _coefficient_plot

# isort: split

from .correlation.corrtest import corrtest
from .correlation.matrices import cor, cov
from .correlation.partial import pcor, spcor
from .correlation.single import cor_test
from .data.datasets import dataset
from .data.files.read import read
from .diagnostics.alias import alias
from .diagnostics.boxcox import boxcox
from .diagnostics.collinearity import vif
from .diagnostics.durbin_watson import dwtest
from .diagnostics.influence import (
    cooks_distance,
    covratio,
    dfbeta,
    dfbetas,
    dffits,
    hatvalues,
    rstandard,
    rstudent,
)
from .diagnostics.influence_table import influence_measures
from .diagnostics.normality import shapiro_test
from .diagnostics.outliers import outlier_test
from .diagnostics.residual_tests import bgtest, resettest
from .diagnostics.variance_tests import bptest, ncv_test
from .errors import SamefitError, SamefitWarning
from .experiments.aov import aov, summary_aov, summary_lm
from .experiments.effect_sizes import eta_squared, omega_squared
from .experiments.model_tables import model_tables
from .experiments.tukey import tukey_hsd
from .generics import (
    anova,
    augment,
    coef,
    confint,
    fitted,
    glance,
    pairs,
    plot,
    predict,
    resid,
    residuals,
    summary,
    tidy,
    vcov,
)
from .htests.effect_size import cohens_d
from .htests.means import oneway_test, t_test
from .htests.pairwise import pairwise_t_test
from .htests.ranks import kruskal_test, wilcox_test
from .htests.variances import bartlett_test, levene_test, var_test
from .inference.bootstrap.boot import boot
from .inference.coeftest import coeftest
from .inference.delta_method import delta_method
from .inference.hypothesis import linear_hypothesis
from .inference.manova import manova
from .inference.standardized import coef_sd, multiple_r
from .means.contrasts import contrast
from .means.emmeans import emmeans, emtrends
from .means.joint import joint_tests
from .means.letters import cld
from .models.accessors import aic, bic, deviance, df_residual, log_lik, model_matrix, nobs, sigma
from .models.fitting import fit, lm
from .models.glm.fitting import glm
from .models.glm.model import GeneralizedLinearModel
from .models.lm import LinearModel
from .models.newey_west import newey_west
from .plots.abline import abline
from .plots.by_term import av_plots, cr_plots, residual_plots
from .plots.fit_line import plot_fit
from .plots.influence import influence_plot
from .plots.means import emmip
from .plots.quantiles import qq_plot
from .rbridge.script_file import r_script
from .rbridge.verify import verify
from .reports.files import export
from .reports.models import modelsummary
from .selection.cross_validation import cross_validate
from .selection.nested_tests import lrtest, waldtest
from .selection.regsubsets import regsubsets
from .selection.single_terms import add1, drop1, extract_aic
from .selection.stepwise import step
from .selection.update import update

__all__ = [
    "GeneralizedLinearModel",
    "LinearModel",
    "SamefitError",
    "SamefitWarning",
    "abline",
    "add1",
    "aic",
    "alias",
    "anova",
    "aov",
    "augment",
    "av_plots",
    "bartlett_test",
    "bgtest",
    "bic",
    "boot",
    "boxcox",
    "bptest",
    "cld",
    "coef",
    "coef_sd",
    "coeftest",
    "cohens_d",
    "confint",
    "contrast",
    "cooks_distance",
    "cor",
    "cor_test",
    "corrtest",
    "cov",
    "covratio",
    "cr_plots",
    "cross_validate",
    "dataset",
    "delta_method",
    "deviance",
    "df_residual",
    "dfbeta",
    "dfbetas",
    "dffits",
    "drop1",
    "dwtest",
    "emmeans",
    "emmip",
    "emtrends",
    "eta_squared",
    "export",
    "extract_aic",
    "fit",
    "fitted",
    "glance",
    "glm",
    "hatvalues",
    "influence_measures",
    "influence_plot",
    "joint_tests",
    "kruskal_test",
    "levene_test",
    "linear_hypothesis",
    "lm",
    "log_lik",
    "lrtest",
    "manova",
    "model_matrix",
    "model_tables",
    "modelsummary",
    "multiple_r",
    "ncv_test",
    "newey_west",
    "nobs",
    "omega_squared",
    "oneway_test",
    "outlier_test",
    "pairs",
    "pairwise_t_test",
    "pcor",
    "plot",
    "plot_fit",
    "predict",
    "qq_plot",
    "r_script",
    "read",
    "regsubsets",
    "resettest",
    "resid",
    "residual_plots",
    "residuals",
    "rstandard",
    "rstudent",
    "shapiro_test",
    "sigma",
    "spcor",
    "step",
    "summary",
    "summary_aov",
    "summary_lm",
    "t_test",
    "tidy",
    "tukey_hsd",
    "update",
    "var_test",
    "vcov",
    "verify",
    "vif",
    "waldtest",
    "wilcox_test",
]
