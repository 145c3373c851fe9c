import os

import pytest
from libraries import HOSTS, Libraries


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    # Each xdist worker has a folder of its own, inside the one for the run.
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "libraries"
    folder.mkdir(exist_ok=True)
    return Libraries(folder)


@pytest.fixture(params=list(HOSTS))
def host(request, libraries):
    """Every scheme on every curve, running natively."""
    return libraries.native(request.param)
