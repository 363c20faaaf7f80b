"""The examples of the manual and the docstrings."""

import doctest

import numpy as np
import pytest
from restride import _evaluate, _lazy
from support import ROOT


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/python.md"])
def test_the_manual(page):
    failed, tried = doctest.testfile(str(ROOT / page), module_relative=False)
    assert tried and not failed


@pytest.mark.parametrize("module", [_evaluate, _lazy])
def test_the_docstrings(module):
    failed, tried = doctest.testmod(module, extraglobs={"np": np})
    assert tried and not failed
