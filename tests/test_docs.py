"""Every example in the docs runs, and prints what is shown under it."""

import ast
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
    for target, heading in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", text):
        linked = (page.parent / target).read_text("utf-8").lower()
        assert not heading or f"# {heading.replace('-', ' ')}\n" in linked


def test_the_tutorial(monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(ROOT / "docs/tutorial.ipynb", 4)
    NotebookClient(notebook, timeout=120).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 4
    assert not [output for output in outputs if output.get("name") == "stderr"]


def test_every_name_is_documented():
    reference, table, formulas = map(text_of, ["reference.md", "from-r.md", "formulas.md"])
    for name in sf.__all__:
        assert re.search(rf"`{name}[`(]", reference), name
        assert name[0].isupper() or f"{name}(" in table, name
    for name in FUNCTIONS:
        assert name.startswith("np.") or re.search(f"`{name}[`(]", formulas), name


def test_imports_point_one_way():
    layers = re.findall(
        r"`(\w+)(?:/|\.py)`", "".join(re.findall(r"^\| (`.*?) \|", text_of("internals.md"), re.M))
    )
    layers = ["errors", *layers, "__init__", "__main__"]
    for path in (package := ROOT / "src/samefit").rglob("*.py"):
        parts = path.relative_to(package).with_suffix("").parts
        source = re.sub(r"(?m)^if TYPE_CHECKING:.*\n(    .*\n|\n)+", "", path.read_text("utf-8"))
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                imported = (node.module or node.names[0].name).split(".")[0]
                assert layers.index(imported) < layers.index(parts[0]), path
