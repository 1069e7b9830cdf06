"""Data and calls for the tests of marginal means. Each call is written once, for both languages."""

import re

import numpy as np
import pandas as pd
from awkward import cars

import samefit as sf


def frames():
    d = cars()
    d = d.assign(
        c=pd.Categorical(d["cyl"].astype(int).astype(str)),
        g=pd.Categorical(
            d["gear"].map({3: "three", 4: "four", 5: "five"}), ["three", "four", "five"]
        ),
        straight=d["vs"] > 0,
        kind=np.where(d["am"] > 0, "a-b", "c d"),
        share=d["mpg"] / 50,
    )
    random = np.random.default_rng(1)
    n = pd.DataFrame(
        {
            "a": np.repeat(["A", "B"], [12, 18]),
            "b": np.repeat([f"b{i}" for i in range(1, 6)], 6),
            "c": np.tile(["x", "y"], 15),
            "e": np.tile(["p", "q", "r"], 10),
            "x": random.normal(size=30).round(2),
            "y": random.normal(size=30).round(2),
        }
    ).iloc[1:]
    plots = pd.MultiIndex.from_product(
        [list("ABCDEF"), ["v1", "v2", "v3"], ["lo", "mid", "top"]], names=["block", "v", "n"]
    ).to_frame(index=False)
    plots["y"] = (
        random.normal(size=54) + random.normal(size=18).repeat(3) + random.normal(0, 2, 6).repeat(9)
    ).round(2)
    plots["x"] = np.arange(54) * 7 % 11 + 5.0
    many = pd.DataFrame({"g": np.repeat(list("abcdefghij"), [3, 20, 4, 9, 2, 30, 5, 3, 12, 6])})
    many["y"] = (random.normal(size=94) + pd.factorize(many["g"])[0] * 7 % 10 / 3).round(2)
    return {"d": d, "w": sf.dataset("warpbreaks").drop([0, 1, 29]), "n": n, "p": plots, "k": many}


FRAMES = frames()


def run(call):
    return eval(call, {name: getattr(sf, name) for name in sf.__all__} | FRAMES)


def in_r(call):
    """The call in R's syntax."""
    call = re.sub(r"'([^']*~[^']*)'", r"\1", call)
    call = re.sub(r"(family|offset|subset)='([^']*)'", r"\1=\2", call)
    call = re.sub(r"weights='(carb|am \* carb)'", r"weights=\1", call)
    call = re.sub(r"vcov='(\w+)'", r"vcov.=function(m, ...) sandwich::vcovHC(m, '\1')", call)
    words = {"fit(": "lm(", "[": "c(", "]": ")", "{": "list(", "}": ")", "':": "'=", "None": "NULL"}
    words |= {"nesting=False": "nesting=NULL", "True": "TRUE", "False": "FALSE"}
    words |= {"letters=": "Letters=", "cld(": "multcomp::cld("}
    for python, r in words.items():
        call = call.replace(python, r)
    return call


def printed_by_r(r, call):
    """R's messages, each once, and then its table."""
    code = f"""
    for (name in c("emmeans", "emtrends", "contrast", "joint_tests"))
      assign(name, getExportedValue("emmeans", name))
    said <- character()
    table <- withCallingHandlers(
      suppressWarnings(shown({in_r(call)})),
      message = function(m) {{ said <<- union(said, conditionMessage(m)); invokeRestart("muffleMessage") }})
    paste0(paste(said[!grepl("re-fitting", said)], collapse = ""), table)"""
    used = {name: frame for name, frame in FRAMES.items() if re.search(f"[ =]{name}[,)]", call)}
    return r(code, **used)


WOOL = "fit('breaks ~ wool * tension', w)"
TENSION = f"emmeans({WOOL}, '~ tension')"
BY_WOOL = f"emmeans({WOOL}, '~ tension | wool')"
CELLS = f"emmeans({WOOL}, '~ tension * wool')"
GAP = "fit('log(mpg) ~ factor(cyl) * factor(gear) + wt + am', d)"
LOGIT = "emmeans(glm('am ~ c + wt', data=d, family='binomial'), '~ c')"
NESTED = "fit('y ~ a + b + c', n)"
SPLIT = "aov('y ~ n * v + Error(block/v)', p, contrasts={'n': 'contr.sum', 'v': 'contr.sum', 'block': 'contr.sum'})"
TEN = "emmeans(fit('y ~ g', k), 'g')"
RESPONSES = [
    "log(mpg+1)",
    "log10(mpg)",
    "log2(mpg)",
    "log1p(mpg)",
    "2*sqrt(mpg+1)",
    "I(1/mpg)",
    "1/mpg",
    "I(mpg+1)",
]
RESPONSES += [
    "scale(mpg)",
    "exp(share)",
    "asin(sqrt(share))",
    "log(mpg/wt)",
    "3*log(mpg)",
    "sqrt(mpg)",
]
FAMILIES = [
    "poisson",
    "quasipoisson",
    'poisson("sqrt")',
    'poisson("identity")',
    "Gamma",
    "gaussian",
]
FAMILIES += ['gaussian("log")', "inverse.gaussian"]
LINKS = ["logit", "probit", "cloglog", "cauchit", "log"]
ADJUSTMENTS = [
    "tukey",
    "scheffe",
    "sidak",
    "dunnettx",
    "bonferroni",
    "holm",
    "hochberg",
    "hommel",
    "BH",
    "BY",
    "fdr",
    "none",
]
METHODS = ["pairwise", "revpairwise", "trt.vs.ctrl", "trt.vs.ctrlk", "poly", "eff", "del.eff"]

GRIDS = [
    TENSION,
    BY_WOOL,
    CELLS,
    f"emmeans({WOOL}, '~ 1')",
    f"emmeans({WOOL}, '~ 1 | wool')",
    f"emmeans({WOOL}, ['wool', 'tension'], by='wool', level=0.9)",
    f"emmeans({WOOL}, 'tension', vcov='HC3', adjust='bonferroni')",
    f"emmeans({GAP}, '~ cyl | gear * am')",
    f"emmeans({GAP}, '~ cyl * wt', type='response')",
    f"emmeans({GAP}, '~ wt | cyl', at={{'wt': [2, 10.5], 'cyl': [6, 4]}})",
    *(f"emmeans({GAP}, '~ am', weights='{own}')" for own in ("cells", "flat")),
    *(
        f"emmeans(fit('mpg ~ c + g + am + wt', d, weights='carb'), '~ c', weights='{own}'{at})"
        for own in ("prop", "outer", "cells", "flat")
        for at in ("", ", at={'g': ['five', 'three'], 'wt': [2, 3]}", ", at={'am': [0, 1]}")
    ),
    "emmeans(fit('mpg ~ c + g + am', d), '~ c | g', weights='cells')",
    "emmeans(fit('mpg ~ c + g', d), '~ c * g', weights='cells')",
    "emmeans(fit('mpg ~ straight + kind + wt', d), '~ straight * kind')",
    "emmeans(fit('mpg ~ straight + g + wt', d), '~ wt | straight * g')",
    "emmeans(fit('mpg ~ c * poly(wt, 2) + log(hp) + I(qsec > 18)', d), '~ c')",
    "emmeans(fit('mpg ~ c + cut(hp, c(0, 100, 400))', d), '~ c')",
    "emmeans(fit('mpg ~ ordered(carb) + scale(wt)', d, subset='carb < 5'), '~ carb')",
    "emmeans(fit('mpg ~ c + gappy + offset(log(hp))', d), '~ c')",
    "emmeans(fit('mpg ~ c + gappy', d, offset='log(hp)'), '~ c')",
    "emmeans(fit('mpg ~ c + offset(am)', d), '~ c')",
    "emmeans(fit('mpg ~ c + am - am', d), '~ c')",
    "emmeans(fit('I(mpg + 90001) ~ c', d), '~ c')",
    "emmeans(aov('mpg ~ c + wt', d), '~ c')",
    "emmeans(glm('cbind(carb, 5) ~ c + g', data=d, family='binomial'), 'c', weights='prop')",
    "emmeans(glm('I(mpg > 19) ~ am', data=d, family='binomial'), 'am', type='response')",
    "emmeans(glm('I(mpg > 19) ~ am', data=d, family='binomial'), 'am')",
    "emmeans(glm('carb ~ c + offset(log(wt))', data=d, family='poisson'), 'c', type='response')",
    "emmeans(glm('sqrt(mpg) ~ c', data=d, family='Gamma(\"log\")'), 'c', type='response')",
    "pairs(emmeans(glm('sqrt(mpg) ~ c', data=d, family='Gamma(\"log\")'), 'c', type='response'))",
    "emmeans(fit('sqrt(mpg) ~ wt', d), 'wt', at={'wt': [3, 10]}, type='response')",
    *(f"emmeans({NESTED}, '~ {specs}')" for specs in ("a", "b", "c", "b | a", "c * b", "c * a")),
    f"emmeans({NESTED}, '~ a', nesting=False)",
    "emmeans(fit('y ~ c + a/b + e', n), '~ e')",
    "emmeans(fit('y ~ a/c/e', n), '~ c')",
    "emmeans(fit('y ~ a/e', n), '~ a')",
    "emmeans(fit('y ~ a:e', n), '~ a')",
    "emmeans(fit('y ~ x + x:a', n), '~ a', at={'x': [0, 1]})",
    "emmeans(fit('y ~ a + a:x', n), '~ x', at={'x': [0, 1]})",
    "emmeans(fit('mpg ~ c + factor(cyl) + am', d), '~ am')",
    "emmeans(fit('mpg ~ c + factor(cyl) + am', d), '~ cyl')",
    *(
        f"emmeans(fit('y ~ {right}', n), '~ {specs}', weights='{own}')"
        for right, specs in [
            ("a + b * c + e", "c"),
            ("a + b * c", "a"),
            ("a + b + c", "b"),
            ("a/c/e", "1"),
        ]
        for own in ("equal", "prop", "outer", "cells", "flat")
    ),
    f"emmeans({SPLIT}, '~ v')",
    f"emmeans({SPLIT}, '~ n | v')",
    "emtrends(fit('sqrt(mpg) ~ c * wt', d), '~ c', 'wt')",
    "emtrends(fit('mpg ~ c * wt * am', d), '~ c', 'wt', vcov='HC1')",
    "emtrends(fit('mpg ~ c * poly(wt, 2)', d), '~ c | wt', 'wt', at={'wt': [2, 3]})",
    "emtrends(fit('mpg ~ c * log(wt)', d), '~ c', 'log(wt)')",
    "emtrends(fit('mpg ~ c * log(wt) + wt', d), '~ c', 'log(wt)')",
    "emtrends(fit('mpg ~ c * wt', d), '~ c', 'sqrt(wt)')",
    "emtrends(fit('mpg ~ c * am + offset(am)', d), '~ c', 'am')",
    "emtrends(glm('carb ~ c * wt', data=d, family='poisson'), '~ 1', 'wt')",
]
SCALES = [
    f"summary({shown}, infer=True{back})"
    for model in [
        *(f"fit('{response} ~ c', d)" for response in RESPONSES),
        *(f"glm('carb ~ c', data=d, family='{family}')" for family in FAMILIES),
        *(f"glm('am ~ c', data=d, family='binomial(\"{link}\")')" for link in LINKS),
    ]
    for shown, back in [
        (f"emmeans({model}, 'c')", ", type='response'"),
        (f"pairs(emmeans({model}, 'c', type='response'))", ""),
    ]
]
CONTRASTS = [
    *(f"summary(contrast({CELLS}, '{method}'), infer=True)" for method in METHODS),
    *(f"summary(pairs({BY_WOOL}), infer=True, adjust='{own}')" for own in ADJUSTMENTS),
    *(
        f"summary(pairs(emmeans({GAP}, '~ cyl | gear')), infer=True, adjust='{own}')"
        for own in ("tukey", "scheffe", "holm", "sidak")
    ),
    f"pairs(emmeans({GAP}, '~ cyl * gear'), type='response')",
    f"contrast(emmeans({GAP}, '~ cyl | gear'), 'eff', type='response')",
    f"contrast({TEN}, 'poly')",
    f"pairs({TENSION}, reverse=True)",
    f"emmeans({WOOL}, 'pairwise ~ tension', adjust='holm', level=0.9)",
    f"confint(emmeans({WOOL}, 'trt.vs.ctrlk ~ wool | tension'))",
    "emtrends(fit('mpg ~ c * wt', d), 'pairwise ~ c', 'wt')",
    f"pairs(emmeans({NESTED}, '~ c | b'))",
    f"pairs(pairs({TENSION}))",
    f"pairs(pairs({BY_WOOL}), by='contrast')",
    f"pairs({CELLS}, by='tension')",
    f"pairs({BY_WOOL}, by=None)",
    f"summary(pairs({BY_WOOL}), by=None)",
    f"summary({BY_WOOL}, by='tension', infer=False)",
    f"summary({TENSION}, infer=[False, True], null=25)",
    f"summary({TENSION}, infer=True, adjust='tukey')",
    f"summary({TENSION}, adjust='scheffe')",
    f"summary(pairs({TENSION}), infer=True, side='>', null=1)",
    f"confint(pairs({LOGIT}), level=0.99)",
    f"confint(emmeans({WOOL}, '~ wool', level=0.8))",
    f"summary(pairs(emmeans({WOOL}, '~ wool', level=0.8)), infer=True)",
    f"contrast({TENSION}, 'trt.vs.ctrl', ref='M')",
    f"contrast({TENSION}, 'trt.vs.ctrl', ref=3)",
    f"contrast({BY_WOOL}, {{'ends': [1, 0, -1], 'sum': [1, 1, 0.5]}})",
    f"contrast({LOGIT}, {{'a - b': [1, 0, -1]}}, type='response')",
    f"contrast({LOGIT}, {{'sum': [1, 0, 1]}}, type='response')",
    f"contrast({CELLS}, interaction=['poly', 'pairwise'])",
    "contrast(emmeans(fit('log(mpg) ~ c * am', d), '~ c * am', type='response'), interaction='pairwise')",
    "pairs(emmeans(fit('mpg ~ straight + kind', d), '~ straight * kind'))",
    "pairs(emmeans(fit('mpg ~ c + wt', d), '~ wt * c', at={'wt': [-1, 2.123456789]}))",
    "pairs(emmeans(fit('mpg ~ c + am + wt', d), '~ c | am * wt', vcov='HC3'))",
    "pairs(emtrends(fit('mpg ~ c * wt', d), '~ c', 'wt'))",
    f"pairs(emmeans({NESTED}, '~ b'))",
    f"summary(pairs(emmeans({SPLIT}, '~ v | n')), infer=True)",
    f"pairs(emmeans({SPLIT}, '~ v * n'))",
]
JOINT = [
    f"joint_tests({WOOL})",
    f"joint_tests({WOOL}, by='wool', vcov='HC3')",
    f"joint_tests({WOOL}, weights='outer')",
    f"joint_tests({GAP})",
    f"joint_tests({GAP}, by='gear')",
    f"joint_tests({NESTED})",
    "joint_tests(fit('y ~ a + a:x', n))",
    "joint_tests(fit('y ~ x + a:x', n))",
    f"joint_tests({SPLIT})",
    f"joint_tests({SPLIT}, by='n')",
    *(
        f"joint_tests(fit('y ~ {right}', n))"
        for right in ("a/e", "a * x + c * e", "x:c + e", "x + I(2 * x) + c", "e * c * a", "e:a + c")
    ),
    "joint_tests(fit('y ~ poly(x, 2) * c', n), at={'x': [-1, 0, 1, 2]})",
    "joint_tests(fit('mpg ~ c + wt + I(wt + 1) + hp + I(hp - qsec) + qsec', d))",
    "joint_tests(glm('am ~ c + wt', data=d, family='binomial'))",
    "joint_tests(glm('carb ~ c * wt', data=d, family='Gamma'))",
]
LETTERS = [
    f"cld({TEN})",
    f"cld({TEN}, sort=False, alpha=0.2)",
    f"cld({TEN}, reversed=True, letters='abcdefgh')",
    f"cld({TEN}, adjust='none')",
    f"cld({TEN}, sort=False, reversed=True)",
    f"cld(emmeans({GAP}, '~ cyl | gear'), reversed=True)",
    f"cld(emmeans({GAP}, '~ cyl | gear', at={{'cyl': [4, 8]}}))",
    f"cld({TEN}, adjust='tukey')",
    f"cld({BY_WOOL})",
    f"cld({CELLS}, adjust='sidak')",
    f"cld(emmeans({GAP}, '~ cyl | gear'), type='response')",
    f"cld({LOGIT})",
    "cld(emmeans(fit('sqrt(mpg) ~ c', d), 'c', type='response'))",
    "cld(emmeans(glm('mpg ~ c', data=d, family='Gamma'), 'c', type='response'))",
    "cld(emtrends(fit('mpg ~ c * wt', d), 'c', 'wt'))",
]
# R prints these with rounding or simulation noise, or with other words, or needs more arguments.
NUMBERS_ONLY = [
    f"emmeans({GAP}, '~ am | wt', at={{'wt': [10, 2], 'gear': 3}})",
    "emmeans(glm('factor(am) ~ c', data=d, family='binomial'), 'c', type='response')",
    "emmeans(glm('carb ~ wt', data=d, family='Gamma'), 'wt', at={'wt': [3, 6.5]}, type='response')",
    # Means beyond the range of the link or the transform.
    "emmeans(glm('mpg ~ wt', data=d, family='Gamma'), 'wt', at={'wt': [-3, 3]}, type='response')",
    "emmeans(glm('mpg ~ wt', d, 'inverse.gaussian'), 'wt', at={'wt': [0, 3]}, type='response')",
    "emmeans(fit('asin(sqrt(share)) ~ wt', d), 'wt', at={'wt': [-30, 3, 30]}, type='response')",
    f"summary({LOGIT}, infer=True, side='<', type='response')",
    f"pairs(emmeans({NESTED}, '~ b | a'))",
    "joint_tests(fit('mpg ~ c * am + g * am', d))",
    f"summary(pairs(emmeans({GAP}, '~ cyl | gear')), infer=True, adjust='dunnettx')",
    f"pairs(emmeans({NESTED}, '~ b | c'), adjust='holm')",
    f"pairs(emmeans({NESTED}, '~ b | c'), adjust='sidak')",
    f"contrast(emmeans({NESTED}, '~ b | c'), 'trt.vs.ctrl')",
    f"cld(emmeans({NESTED}, '~ b'))",
    f"cld(emmeans({NESTED}, '~ b | a'))",
    f"summary(contrast({TEN}, 'consec'), infer=True)",
    f"summary(pairs({BY_WOOL}), infer=True, adjust='mvt')",
    f"summary({LOGIT}, infer=True, adjust='mvt')",
    "emmeans(fit('y ~ a/(c * e)', n), '~ a', weights='prop')",
    "emmeans(fit('mpg ~ c + C(g, sum) + poly(wt, k)', d, env={'k': 2}), '~ c')",
    "pairs(emmeans(aov('y ~ n * v + Error(block/v)', p), '~ v * n'))",
    "joint_tests(aov('y ~ n * v + Error(block/v)', p))",
    f"contrast({TEN}, 'trt.vs.ctrl', adjust='tukey')",
]
