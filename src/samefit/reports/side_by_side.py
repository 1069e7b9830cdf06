"""Models side by side: the result of `modelsummary`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from .. import generics
from ..display import html
from ..errors import listing
from ..generics import method
from ..inference.coefficients import ModelSummary
from ..models.glm.model import GeneralizedLinearModel
from ..models.in_r import coefficient_noise, zero_weights
from ..recipes.recipe import Quantity, Recipe
from ..recipes.script import Code, Script
from ..result import Result
from . import formats
from .layout import Layout, Numeral, label, rounded, rounded_p


class FitStatistic(NamedTuple):
    title: str
    in_r: str
    decimals: int | None = None  # None for as many as the estimates have


FIT_STATISTICS = {
    "nobs": FitStatistic("n", "nobs({})", 0),
    "r_squared": FitStatistic("R²", "summary({})$r.squared", 3),
    "adj_r_squared": FitStatistic("Adjusted R²", "summary({})$adj.r.squared", 3),
    "sigma": FitStatistic("Residual SE", "sigma({})"),
    "logLik": FitStatistic("Log likelihood", "logLik({})", 1),
    "AIC": FitStatistic("AIC", "AIC({})", 1),
    "BIC": FitStatistic("BIC", "BIC({})", 1),
}
IN_PARENTHESES = {"std_error": "standard errors", "statistic": "t or z", "p_value": "p-values"}


class Options(NamedTuple):
    statistics: tuple[str, ...]
    stars: Mapping[str, float]  # from the smallest bound to the largest
    omitted: frozenset[str]
    titles: Mapping[str, str]
    exponentiate: bool
    decimals: int
    conf_level: float

    def title(self, name: str) -> str:
        """An interaction takes the titles of its parts."""
        parts = (self.titles.get(part, part) for part in name.split(":"))
        return self.titles.get(name, ":".join(parts))


def coefficients_of(s: ModelSummary, options: Options, conf_int: bool) -> pd.DataFrame:
    """`tidy`, under the names of the coefficients that are not aliased."""
    table = generics.tidy(s, conf_int, options.conf_level, exponentiate=options.exponentiate)
    if options.exponentiate:  # the delta method, so that the error is on the estimate's scale
        table["std_error"] *= table["estimate"]
    return table.set_index("term").iloc[s.model.kept]


@dataclass(frozen=True, repr=False, eq=False)
class ModelTable(Result):
    """`table` is the text as it is shown. `tidy` and `glance` give the numbers."""

    summaries: dict[str, ModelSummary]
    coefficients: dict[str, pd.DataFrame]
    fit_statistics: dict[str, pd.Series]
    options: Options

    @property
    def table(self) -> pd.DataFrame:
        layout = self.layout()
        cells = [list(map(str, row[1:])) for row in layout.rows]
        return pd.DataFrame(cells, [row[0] for row in layout.rows], list(self.summaries))

    def shown(self, coefficients: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        """One long table. `row` is the same for a term in every model, and counts from 0."""
        table = pd.concat(coefficients, names=["model"]).reset_index()
        table = table[~table["term"].isin(self.options.omitted)].reset_index(drop=True)
        table["term"] = table["term"].map(self.options.title)
        repeat = table.groupby(["model", "term"]).cumcount()  # two columns can have one name
        return table.assign(row=table.groupby(["term", repeat], sort=False).ngroup())

    def _by_term(self) -> Iterator[tuple[str, list[dict[str, float] | None]]]:
        """Each term, with its numbers in each model that has it."""
        rows: dict[tuple[int, str], dict[str, dict[str, float]]] = {}
        for own in self.shown(self.coefficients).to_dict("records"):
            rows.setdefault((own["row"], own["term"]), {})[own["model"]] = own
        for (_, term), found in rows.items():
            yield term, [found.get(name) for name in self.summaries]

    def _omitted_rows(self) -> list[list[str]]:
        """For each term with omitted coefficients: "Yes" if that is all of them, or else how many."""
        rows: dict[str, dict[str, str]] = {}
        for name, s in self.summaries.items():
            m = s.model
            for term, columns in zip(m.terms.labels, m.term_columns):
                if count := m.kept_names[columns].isin(self.options.omitted).sum():
                    text = "Yes" if count == len(columns) else f"{count} more"
                    rows.setdefault(self.options.title(term), {})[name] = text
        return [
            [term, *(own.get(name, "") for name in self.summaries)] for term, own in rows.items()
        ]

    def _descriptions(self) -> list[list[str]]:
        """The rows of words: the omitted terms, and how the models differ in kind."""
        rows = self._omitted_rows()
        models = [s.model for s in self.summaries.values()]
        responses = [self.options.title(str(m.terms.response_label)) for m in models]
        if len(set(responses)) > 1 and responses != list(self.summaries):
            rows.append(["Response", *responses])
        families = [
            f"{m.family.name} ({m.family.link_name})"
            if isinstance(m, GeneralizedLinearModel)
            else ""
            for m in models
        ]
        if any(families):
            rows.append(["Family", *families])
        covariances = [s.covariance or "classical" for s in self.summaries.values()]
        return [*rows, ["Std. errors", *covariances]]

    def _fit_rows(self) -> Iterator[tuple[FitStatistic, list[float]]]:
        for key, statistic in FIT_STATISTICS.items():
            values = [own.get(key, math.nan) for own in self.fit_statistics.values()]
            if not np.isnan(values).all():
                yield statistic, values

    def _cell(self, numbers: Mapping[str, float] | None, statistic: str) -> str:
        decimals = self.options.decimals
        if numbers is None:
            return ""
        if statistic == "estimate":
            earned = (m for m, bound in self.options.stars.items() if numbers["p_value"] < bound)
            return Numeral(rounded(numbers["estimate"], decimals) + next(earned, ""))
        if statistic == "conf_int":
            lower, upper = (rounded(numbers[end], decimals) for end in ("conf_low", "conf_high"))
            return Numeral(f"[{lower}, {upper}]" if lower or upper else "")
        if statistic == "p_value":
            text = rounded_p(numbers[statistic], max(decimals, 3))
        else:
            text = rounded(numbers[statistic], decimals)
        return Numeral(f"({text})" if text else "")

    def _notes(self) -> Iterator[str]:
        options = self.options
        if options.exponentiate:
            yield "Estimates are exponentiated."
        if named := [IN_PARENTHESES[own] for own in options.statistics if own in IN_PARENTHESES]:
            yield f"In parentheses: {', then '.join(named)}."
        if "conf_int" in options.statistics:
            yield f"In brackets: {100 * options.conf_level:g}% confidence intervals."
        if options.stars:
            yield ", ".join(f"{mark} p < {p:g}" for mark, p in reversed([*options.stars.items()]))
        for name, s in self.summaries.items():
            if aliased := list(s.model.aliased_names):
                yield f"Not defined in {name} because of singularities: {listing(aliased, 4)}."

    def layout(self) -> Layout:
        rows = []
        for term, found in self._by_term():
            rows.append([label(term), *(self._cell(own, "estimate") for own in found)])
            for statistic in self.options.statistics:
                rows.append(["", *(self._cell(own, statistic) for own in found)])
        rules = (len(rows),) if rows else ()
        rows += [list(map(label, row)) for row in self._descriptions()]
        for (title, _, decimals), values in self._fit_rows():
            decimals = self.options.decimals if decimals is None else decimals
            rows.append([title, *(Numeral(rounded(value, decimals)) for value in values)])
        header = ["", *map(label, self.summaries)]
        return Layout(header, rows, rules, tuple(map(label, self._notes())))

    def unrounded(self) -> pd.DataFrame:
        """The table with every digit, and a row for each of a term's numbers."""
        keys = next(iter(self.coefficients.values())).columns
        rows: list[list[object]] = []
        for term, found in self._by_term():
            rows += [[term, key, *(own[key] if own else None for own in found)] for key in keys]
        rows += [[title, "", *texts] for title, *texts in self._descriptions()]
        for statistic, values in self._fit_rows():
            cells = map(int, values) if statistic.decimals == 0 else values
            rows.append([statistic.title, "", *cells])
        return pd.DataFrame(rows, columns=["term", "statistic", *self.summaries], dtype=object)

    def _lines(self) -> list[str]:
        return formats.text(self.layout())

    def _repr_html_(self) -> str:
        return html.page("", formats.html_table(self.layout()))

    def recipe(self, script: Script) -> Recipe:
        calls = {}
        quantities: dict[str, Quantity] = {}
        departures = []
        for position, (name, s) in enumerate(self.summaries.items(), 1):
            calls[name] = Code(script.assign("figures", Recipe(self._in_r(name, script))))
            part = f"result[[{position}]]"
            own = self._quantities(name, part)
            quantities |= {f"{name} {key}": quantity for key, quantity in own.items()}
            departures += zero_weights(s.model, script, [f"{name} {key}" for key in own])
        return Recipe(script.code(calls), quantities, departures)

    def _in_r(self, name: str, script: Script) -> str:
        s = self.summaries[name]
        model = script.name(s.model)
        call = s.recipe(script).call
        parts = {"coefficients": call if s.covariance else f"coef({call})"}
        if "conf_int" in self.options.statistics:
            tested = Code(call if s.covariance else model)
            parts["intervals"] = script.call("confint", tested, level=self.options.conf_level)
        if self.options.exponentiate:
            parts["exponentiated"] = f"exp(coef({model}))"
        keys = self.fit_statistics[name].index
        codes = (f"{key} = {FIT_STATISTICS[key].in_r.format(model)}" for key in keys)
        parts["fit"] = f"c({', '.join(codes)})"
        return script.code({key: Code(code) for key, code in parts.items()})

    def _quantities(self, name: str, part: str) -> dict[str, Quantity]:
        table = self.coefficients[name]
        s = self.summaries[name]
        codes = {key: f".column({part}$coefficients, {j})" for j, key in enumerate(table, 1)}
        if "conf_low" in table:
            # Only the model's own intervals have rows for aliased coefficients.
            rows = "" if s.covariance else f"c({', '.join(map(str, s.model.kept + 1))})"
            limits = f"unname(rbind({part}$intervals))"
            codes |= {"conf_low": f"{limits}[{rows}, 1]", "conf_high": f"{limits}[{rows}, 2]"}
        if self.options.exponentiate:
            for key in table.columns.intersection(["estimate", "conf_low", "conf_high"]):
                codes[key] = f"exp({codes[key]})"
            codes["std_error"] += f" * {codes['estimate']}"
        noise = {"estimate": coefficient_noise(s.model), "statistic": 1e-10}
        quantities = {
            key: Quantity(table[key], code, noise.get(key, 0.0), True, is_p_value=key == "p_value")  # type: ignore[arg-type]
            for key, code in codes.items()
        }
        fit = Quantity(self.fit_statistics[name], f"{part}$fit", 1e-13, itemized=True)
        return quantities | {"fit": fit}


@method(generics.tidy, ModelTable)
def _tidy(models: ModelTable) -> pd.DataFrame:
    return models.shown(models.coefficients).drop(columns="row")


@method(generics.glance, ModelTable)
def _glance(models: ModelTable) -> pd.DataFrame:
    return pd.DataFrame(models.fit_statistics).T.astype({"nobs": int}).reset_index(names="model")
