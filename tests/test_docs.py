"""Every example in the docs runs, and prints what is shown under it."""

import ast
import inspect
import re
import shlex
from pathlib import Path

import nbformat
import pytest
from matplotlib import pyplot
from nbclient import NotebookClient
from oracle import r_version

import samefit as sf
from samefit.cli import main
from samefit.rlang.evaluate import FUNCTIONS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(name):
    return (ROOT / "docs" / name).read_text("utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {}
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", text, re.S | re.M)
    if page.name == "from-r.md":
        blocks += [("python", code) for code in re.findall(r"\| `([^`]+)` \|$", text, re.M)]
    for language, code in blocks:
        printed = capsys.readouterr().out
        if language == "text":
            assert printed.strip() == code.strip()
        elif language == "python" and ("verify(" not in code or r_version()):
            exec(code, names)
        elif language == "sh":
            for line in re.findall("^samefit (.*)", code, re.M):
                assert main(shlex.split(line)) == 0
    pyplot.close("all")
    assert_links_resolve(text, page.parent)


def assert_links_resolve(text, folder):
    for target, heading in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", text):
        assert (folder / target).is_file(), target
        if heading:
            linked = (folder / target).read_text("utf-8").lower().replace("'", "")
            assert f"# {heading.replace('-', ' ')}\n" in linked


def outputs_of(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def words_and_numbers(output):
    """A picture counts only as being there, as its pixels vary with matplotlib's version."""
    assert output.get("name") != "stderr"
    if "image/png" in output.get("data", ()):
        return ["picture"], []
    text = output.get("text") or output["data"]["text/plain"]
    number = r"-?\d+\.?\d*(?:e[-+]\d+)?"
    return re.sub(number, " ", text).split(), [float(x) for x in re.findall(number, text)]


@pytest.mark.parametrize("name", ["regression", "experiment", "logistic"])
def test_a_notebook_gives_its_stored_outputs(name, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(ROOT / f"docs/{name}.ipynb", 4)
    stored = list(map(words_and_numbers, outputs_of(notebook)))
    NotebookClient(notebook, timeout=120).execute()
    for output, (words, numbers) in zip(outputs_of(notebook), stored, strict=True):
        # An exact half, such as a sum of squares of 205.35, can print either way.
        assert words_and_numbers(output) == (words, pytest.approx(numbers, rel=1e-3, abs=0))
    prose = [cell.source for cell in notebook.cells if cell.cell_type == "markdown"]
    assert_links_resolve("\n".join(prose), ROOT / "docs")


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    for page in [*PAGES[1:], *(ROOT / "docs").glob("*.ipynb")]:
        assert f"(docs/{page.name})" in readme


def test_every_name_is_documented():
    reference, table, formulas = map(text_of, ["reference.md", "from-r.md", "formulas.md"])
    for name in sf.__all__:
        assert re.search(rf"`{name}[`(]", reference), name
        assert name[0].isupper() or f"{name}(" in table, name
    for name in FUNCTIONS:
        assert name.startswith("np.") or re.search(f"`{name}[`(]", formulas), name


def test_the_documented_defaults_are_the_real_ones():
    pages = map(text_of, ["reference.md", "groups.md", "plots.md"])
    tables = "\n".join(re.findall(r"(?m)^\| (.*?) \|", "\n".join(pages)))
    checked = 0
    for name, arguments in re.findall(r"`(\w+)\(([^`]*=[^`]*)\)`", tables):
        function = getattr(sf, name)
        # A verb's arguments depend on what it is given, and abline's rows are examples.
        if hasattr(function, "dispatch") or name in ("abline", "pairs", "plot"):
            continue
        parameters = inspect.signature(function).parameters
        for argument, default in re.findall(r"(\w+)=(\(.*?\)|[^,]+)", arguments):
            assert parameters[argument].default == ast.literal_eval(default), (name, argument)
            checked += 1
    assert checked > 150


def is_only_for_types(statement):
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "TYPE_CHECKING"


def test_imports_point_one_way():
    layers = re.findall(
        r"`(\w+)(?:/|\.py)`", "".join(re.findall(r"^\| (`.*?) \|", text_of("internals.md"), re.M))
    )
    layers = ["errors", *layers, "__init__", "__main__"]
    for path in (package := ROOT / "src/samefit").rglob("*.py"):
        parts = path.relative_to(package).with_suffix("").parts
        statements = ast.parse(path.read_text("utf-8")).body
        at_run_time = [own for own in statements if not is_only_for_types(own)]
        for node in ast.walk(ast.Module(at_run_time, [])):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                imported = (node.module or node.names[0].name).split(".")[0]
                assert layers.index(imported) < layers.index(parts[0]), path
