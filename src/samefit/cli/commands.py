"""What `samefit fit` and `samefit cor` do."""

import inspect
import json
import math
import os
from argparse import Namespace
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

import samefit as sf

from ..display.numbers import format_number, format_numbers
from ..display.text import named_vector, number_table
from ..errors import SamefitError, suggestion, warn
from ..models.glm.model import GeneralizedLinearModel
from ..models.protocols import Model
from ..result import Result

# These describe one file's layout, and say nothing of the file of new rows.
_LAYOUT_OPTIONS = ("sheet", "skip", "skip_rows", "keep_rows", "n_max")


@dataclass
class Report:
    """The same findings as `parts` to print and as `values` for JSON."""

    parts: list[object] = field(default_factory=list)
    values: dict[str, object] = field(default_factory=dict)
    agrees_with_r: bool = True

    def as_text(self) -> str:
        return "\n".join(map(str, self.parts))

    def as_json(self) -> str:
        return json.dumps(_plain(self.values), indent=2)


def _plain(value: object) -> object:
    """As JSON holds it: NaN and Inf become null."""
    if isinstance(value, pd.DataFrame):
        return _plain(value.to_dict("records"))
    if isinstance(value, dict | pd.Series):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _file_options(arguments: Namespace) -> Namespace:
    known = inspect.signature(sf.read).parameters
    return Namespace(**{name: value for name, value in vars(arguments).items() if name in known})


def _data(arguments: Namespace, needing_memory: list[str]) -> pd.DataFrame:
    options = vars(_file_options(arguments))
    if not Path(arguments.file).is_dir():
        return sf.read(arguments.file, **options)
    if refused := [*options, *needing_memory]:
        raise SamefitError(
            f"--{refused[0].replace('_', '-')} needs one file, and this is a folder."
        )
    from ..data.files.folders import read_folder

    return read_folder(arguments.file)


def _check_distinct(names: pd.Index, what: str) -> None:
    if names.has_duplicates:
        raise SamefitError(
            f"Two {what} are named {names[names.duplicated()][0]!r}. Rename a column."
        )


def fit(arguments: Namespace) -> Report:
    data = _data(arguments, [name for name in ("plot", "verify") if getattr(arguments, name)])
    model: Model
    rows = {"weights": arguments.weights, "subset": arguments.subset}
    if arguments.family:
        model = sf.glm(arguments.formula, data, arguments.family, **rows)
    else:
        model = sf.fit(arguments.formula, data, **rows)
    if not isinstance(model, sf.LinearModel | GeneralizedLinearModel):
        raise SamefitError(
            "The command fits one response at a time. For several, use fit() in Python."
        )
    if arguments.json:
        _check_distinct(sf.coef(model).index, "coefficients")
    report = _linear_summary(model) if isinstance(model, sf.LinearModel) else _glm_summary(model)
    if arguments.anova:
        table = sf.anova(model)
        report.parts += ["", table]
        report.values["anova"] = table.table.reset_index(names="term")
    if arguments.predict:
        heading, predicted = _predictions(model, arguments)
        report.parts += ["", heading, *number_table(predicted)]
        report.values["predictions"] = predicted.reset_index(names="row")
    if arguments.plot:
        _save_plot(model, arguments.plot)
    if arguments.export:
        _export(sf.summary(model), arguments)
    if arguments.verify:
        check = sf.verify(sf.summary(model))
        report.parts += ["", check]
        report.values["verify"] = {
            "ok": check.ok,
            "r_version": check.r_version,
            "table": check.table,
        }
        report.agrees_with_r = check.ok
    return report


def _linear_summary(model: sf.LinearModel) -> Report:
    summary = sf.summary(model)
    table = summary.with_aliased()
    standardized = sf.coef_sd(model)
    multiple_r = sf.multiple_r(model)
    report = Report([summary])
    report.values = {
        "formula": model.formula,
        "coefficients": sf.coef(model),
        "std_errors": table["Std. Error"],
        "t_values": table["t value"],
        "p_values": table["Pr(>|t|)"],
        "coef_sd": standardized,
        "multiple_r": multiple_r,
        "nobs": sf.nobs(model),
        "dropped": model.dropped,
        "df_residual": sf.df_residual(model),
        "sigma": summary.sigma,
        "r_squared": summary.r_squared,
        "adj_r_squared": summary.adj_r_squared,
        "fstatistic": summary.fstatistic,
        "p_value": summary.p_value,
    }
    if len(standardized):
        lines = named_vector(list(standardized.index), format_numbers(standardized, 4))
        report.parts += ["Standardized coefficients:", *lines]
        report.parts += ["", f"Multiple R: {format_number(multiple_r, 4)}"]
    return report


def _glm_summary(model: GeneralizedLinearModel) -> Report:
    summary = sf.summary(model)
    table = summary.with_aliased()
    estimates, errors, statistics, p_values = (table[name] for name in table)
    values = {
        "formula": model.formula,
        "family": model.family.name,
        "link": model.family.link_name,
        "coefficients": estimates,
        "std_errors": errors,
        "z_values" if model.family.has_fixed_dispersion else "t_values": statistics,
        "p_values": p_values,
        "nobs": sf.nobs(model),
        "dropped": model.dropped,
    }
    for name in ("df_residual", "df_null", "deviance", "null_deviance", "dispersion", "aic"):
        values[name] = getattr(summary, name)
    return Report([summary], values)


def _predictions(model: Model, arguments: Namespace) -> tuple[str, pd.DataFrame]:
    rows = _new_rows(model, arguments)
    if arguments.family:
        means = sf.predict(model, rows, type="response", interval="confidence")
        return "Predicted means, with 95% confidence intervals:", means
    values = sf.predict(model, rows, "prediction", weights=arguments.weights)
    return "Predictions, with 95% prediction intervals:", values


def _new_rows(model: Model, arguments: Namespace) -> pd.DataFrame:
    if Path(arguments.predict).is_dir():
        raise SamefitError("--predict takes one file, not a folder.")
    options = {}
    if Path(arguments.predict).suffix.lower() == Path(arguments.file).suffix.lower():
        options = vars(_file_options(arguments))
        options = {name: options[name] for name in options if name not in _LAYOUT_OPTIONS}
    # A few rows cannot tell the level 01 from the number 1.
    text_columns = model.rows.text_columns()
    options["as_text"] = [name for name in text_columns if name != model.terms.response_label]
    return sf.read(arguments.predict, **options)


def _export(result: Result, arguments: Namespace) -> None:
    path = Path(arguments.export).expanduser()
    inputs = filter(None, [arguments.file, getattr(arguments, "predict", None)])
    if path.exists() and any(path.samefile(Path(own).expanduser()) for own in inputs):
        raise SamefitError(f"--export would replace your data in {path.name}. Choose another name.")
    sf.export(result, path)


def _save_plot(model: Model, path: str) -> None:
    os.environ.setdefault("MPLBACKEND", "Agg")
    figure = sf.plot(model)
    try:
        figure.savefig(path, dpi=130)
    except ValueError as error:
        raise SamefitError(f"--plot: {error}") from None


def cor(arguments: Namespace) -> Report:
    by_ranks = not "pearson".startswith(arguments.method)
    data = _data(arguments, [f"method {arguments.method}"] if by_ranks else [])
    for name in arguments.columns:
        if name not in data.columns:
            raise SamefitError(
                f"There is no column {name!r}. {suggestion(name, map(str, data.columns))}"
            )
    data = data[list(dict.fromkeys(arguments.columns or _numeric_columns(data)))]
    _check_distinct(data.columns, "columns")
    result = sf.corrtest(data, arguments.method, adjust=arguments.adjust)
    report = Report(["Correlations:", *number_table(result.r, 4), "", result])
    report.values["method"] = result.method
    for name in ("r", "statistic", "p", "p_adjusted", "n"):
        report.values[name] = getattr(result, name).to_dict()
    report.values["table"] = result.table
    if arguments.export:
        _export(result, arguments)
    return report


def _numeric_columns(data: pd.DataFrame) -> list[str]:
    names = [name for name, dtype in data.dtypes.items() if pd.api.types.is_numeric_dtype(dtype)]
    if others := [name for name in data.columns if name not in names]:
        warn(f"Left out, as they are not numbers: {', '.join(others)}.")
    return names


COMMANDS = {"fit": fit, "cor": cor}
