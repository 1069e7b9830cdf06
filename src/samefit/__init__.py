"""R's linear-model and correlation workflow in Python."""

import importlib.util
import re
from typing import TYPE_CHECKING

__version__ = "0.1.0"
# R's functions whose work is done here under another name.
_INSTEAD = {
    "boxplot": 'plot("y ~ factor(g)", data)',
    "coefci": "confint(m, vcov=...)",
    "interactionplot": "emmip",
    "qqnorm": "qq_plot",
    "termplot": "cr_plots",
    "vcovcl": "vcov(m, cluster=...)",
    "vcovhc": 'vcov(m, "HC3")',
}
# What an analysis starts with loads only these modules, of which the last has the name.
# Any other name loads the whole library.
_FIRST_STEPS = {
    "dataset": ["data.datasets"],
    "read": ["data.files.read"],
    "fit": ["formula_functions", "models.fitting"],
    "lm": ["formula_functions", "models.fitting"],
    "summary": ["inference.summary", "generics"],
    "cor": ["correlation.matrices"],
    "cov": ["correlation.matrices"],
    "cor_test": ["correlation.single"],
    "corrtest": ["correlation.corrtest"],
}

if TYPE_CHECKING:
    from .api import *  # noqa: F403

# Hidden from type checkers, which would otherwise accept any name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Load the library at the first use of a name, so that `samefit --help` need not."""
        if name.startswith("_") and name != "__all__":
            raise AttributeError(f"module 'samefit' has no attribute {name!r}")
        # `from . import generics` comes here too, perhaps while the library is half loaded.
        if name.isidentifier() and importlib.util.find_spec(f"{__name__}.{name}"):
            return importlib.import_module(f".{name}", __name__)
        if name in _FIRST_STEPS:
            modules = [importlib.import_module(f".{path}", __name__) for path in _FIRST_STEPS[name]]
            return globals().setdefault(name, getattr(modules[-1], name))
        api = importlib.import_module(".api", __name__)
        globals().update({public: getattr(api, public) for public in ["__all__", *api.__all__]})
        if name not in globals():
            raise AttributeError(f"samefit has no {name!r}.{_hint(name, api.__all__)}", name=None)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "__version__"]


def _hint(name: str, public: list[str]) -> str:
    """Our name for a guess in R's own spelling."""

    def letters(word: str) -> str:
        return re.sub("[._]", "", word).lower()

    ours = {letters(word): word for word in public}
    guess = "read" if letters(name).startswith("read") else letters(name)
    if guess not in ours:
        return f" Use samefit.{_INSTEAD[guess]}." if guess in _INSTEAD else ""
    detail = ", with type=2 or type=3" if name == "Anova" else ""
    return f" Use samefit.{ours[guess]}{detail}."
