import os

import pytest
from oracle import FIXTURES, SHARED, Oracle, r_version

os.environ["MPLBACKEND"] = "Agg"


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="bring fixtures/ up to date from R")
    parser.addoption("--require-r", action="store_true", help="fail unless live R 4.5 runs")
    parser.addoption("--require-shared", action="store_true", help="fail without ../shared/data")
    parser.addoption("--recorded-only", action="store_true", help="only tests that use fixtures/")
    parser.addoption("--random-cases", type=int, default=300, help="random models to compare")


def pytest_sessionstart(session):
    needed = session.config.getoption("--record") or session.config.getoption("--require-r")
    if needed and not r_version():
        pytest.exit("Live R 4.5 is required, but it did not start.", returncode=1)
    if session.config.getoption("--require-shared") and not SHARED.is_dir():
        pytest.exit(f"The reference data is required, but {SHARED} is absent.", returncode=1)


def pytest_collection_modifyitems(config, items):
    if config.getoption("--recorded-only"):
        items[:] = [item for item in items if "r" in item.fixturenames]


def pytest_runtest_setup(item):
    if item.get_closest_marker("live_r") and not r_version():
        pytest.skip("needs live R 4.5")


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(
        f"Compared with live R {r_version()}."
        if r_version()
        else "R 4.5 did NOT run: compared with its recorded answers in fixtures/ only."
    )


@pytest.fixture(scope="module")
def r(request):
    """`r(code, name=frame, ...)` is R's value of the code."""
    name = request.path.stem.removeprefix("test_")
    oracle = Oracle(FIXTURES / f"{name}.json", request.config.getoption("--record"))
    yield oracle
    if oracle.changed:
        oracle.save()
