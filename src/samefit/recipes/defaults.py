"""Arguments that R code need not spell out. A test checks each against R's own default."""

_TEST = {"alternative": '"two.sided"', "conf.level": "0.95"}
_SINGLE_TERMS = {"test": '"none"', "k": "2"}

DEFAULTS = {
    "TukeyHSD": {"conf.level": "0.95"},
    "add1": _SINGLE_TERMS,
    "car::outlierTest": {"cutoff": "0.05", "n.max": "10"},
    "confint": {"level": "0.95"},
    "cor.test": _TEST | {"method": '"pearson"', "continuity": "FALSE"},
    "drop1": _SINGLE_TERMS,
    "effectsize::cohens_d": {"mu": "0", "adjust": "FALSE", "ci": "0.95"},
    "lmtest::bgtest": {"order": "1", "type": '"Chisq"'},
    "lmtest::bptest": {"studentize": "TRUE"},
    "lmtest::dwtest": {"alternative": '"greater"'},
    "lmtest::resettest": {"power": "c(2, 3)", "type": '"fitted"'},
    "oneway.test": {"var.equal": "FALSE"},
    "pairwise.t.test": {"alternative": '"two.sided"', "paired": "FALSE"},
    "t.test": _TEST | {"mu": "0", "paired": "FALSE", "var.equal": "FALSE"},
    "var.test": _TEST | {"ratio": "1"},
    "wilcox.test": _TEST | {"mu": "0", "paired": "FALSE", "correct": "TRUE", "conf.int": "FALSE"},
}
