"""The benchmarks and the refit are run by hand, so this notices when a change breaks an import."""

import importlib
import pkgutil

import pytest

import benchmarks

# The word tables need wordfreq, which the dev extra leaves out.
NAMES = [
    each.name
    for each in pkgutil.walk_packages(benchmarks.__path__, "benchmarks.")
    if not each.name.startswith(("benchmarks.tables.", "benchmarks.__main__"))
]


@pytest.mark.parametrize("name", NAMES)
def test_a_benchmark_can_be_imported(name):
    assert importlib.import_module(name).__name__ == name
