"""In a real kernel, each figure shows once, and the user's own matplotlib is left as it was."""

import base64
import io

import nbformat
import pytest
from matplotlib import image
from nbclient import NotebookClient

SETUP = """
import matplotlib.pyplot as plt
from samefit import *
m = fit("mpg ~ wt", dataset("mtcars"))
"""
# In order: our first figure starts the backend. Each cell has the number of figures it must show.
CELLS = {
    "plot(m, 1)": 1,
    "plt.plot([1, 2])": 1,
    "for i in (1, 2):\n    plot(m, i)": 2,
    "plot(m, 1)\nprint('after')": 1,
    "plot(m, 1);": 1,
    "plot(m, 1)\nplt.show()": 1,
    "plot(m, 1)\nplt.savefig('after.png')": 1,
    "plot(m, 1).savefig('chained.png')": 1,
    "plot([1, 5], [30, 10])\nabline(m)": 1,
    "plt.plot([1, 5], [30, 10])\nabline(m)": 1,
    "residual_plots(m)": 1,
    "display(plot(m, 1))": 1,
    "kept = plot(m, 1)": 1,
    "kept": 1,
    "plot(m, (1, 2))\nplot_fit(m)": 2,
    "_, (a, b) = plt.subplots(1, 2)\nplot(m, 1, ax=a)\nplot_fit(m, ax=b)": 1,
    "import pickle\nsaved = pickle.dumps(plot(m, 1))": 1,
    "before = dict(plt.rcParams)\nplot(m, 1)\nassert before == dict(plt.rcParams)": 1,
    "try:\n    plot(m, 7)\nexcept SamefitError:\n    pass": 0,
    "with plt.ioff():\n    quiet = plot(m, 1)\nquiet": 1,
    "assert not plt.get_fignums()": 0,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("notebook")


@pytest.fixture(scope="module")
def pictures(folder):
    cells = [nbformat.v4.new_code_cell(code) for code in (SETUP, *CELLS)]
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MPLBACKEND")
        NotebookClient(nbformat.v4.new_notebook(cells=cells), timeout=120).execute(cwd=folder)
    return {
        cell.source: [
            image.imread(io.BytesIO(base64.b64decode(output.data["image/png"])))
            for output in cell.outputs
            if "image/png" in output.get("data", {})
        ]
        for cell in cells[1:]
    }


def test_each_figure_shows_once(pictures):
    assert {code: len(shown) for code, shown in pictures.items()} == CELLS


def test_figures_show_in_the_order_drawn(pictures):
    two_panels, one_panel = pictures["plot(m, (1, 2))\nplot_fit(m)"]
    assert two_panels.shape[1] > one_panel.shape[1]


@pytest.mark.parametrize("name", ["after.png", "chained.png"])
def test_saved_files_hold_the_figure(pictures, folder, name):
    assert image.imread(folder / name)[..., :3].std() > 0.05
