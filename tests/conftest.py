from functools import wraps
from pathlib import Path

import pytest
from hypothesis import settings

from uwasim.core.registry import Registry

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture
def public_data():
    folder = Path(__file__).parents[2] / "shared/data"
    if not folder.is_dir():
        pytest.skip("the real casts and recordings are not beside this checkout")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_feature_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UWASIM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _registrations_end_with_the_test(monkeypatch):
    register = Registry.register

    @wraps(register)
    def for_this_test(registry, name, part):
        for table in "_parts", "_digests":
            monkeypatch.setattr(registry, table, dict(getattr(registry, table)))
        register(registry, name, part)

    monkeypatch.setattr(Registry, "register", for_this_test)
