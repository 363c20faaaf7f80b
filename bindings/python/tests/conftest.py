import os

import hypothesis
import pytest
import restride
from support import missing

# RESTRIDE_EXAMPLES=N searches with N new examples for each property, instead of the fixed few.
EXAMPLES = os.environ.get("RESTRIDE_EXAMPLES")
hypothesis.settings.register_profile(
    "restride",
    max_examples=int(EXAMPLES or 200),
    derandomize=not EXAMPLES,
    database=None,
    deadline=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("restride")


def find(backend):
    try:
        return restride.device(backend if backend == "cpu" else f"{backend}:*")
    except ValueError as error:
        missing(str(error))


@pytest.fixture(scope="session", params=["cpu", "level_zero", "opencl"])
def device(request):
    return find(request.param)


@pytest.fixture(scope="session")
def gpu():
    return find("level_zero")
