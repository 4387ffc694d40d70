import pytest


@pytest.fixture(autouse=True)
def store(copied_store):
    """These commands all record their runs."""
