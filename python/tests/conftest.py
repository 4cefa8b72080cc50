"""The package is tested as it is installed, in an empty folder and with no key."""

import os

import pytest

pytest_plugins = ["pytester"]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in os.environ.keys() - {"EVALGATE_BINARY"}:
        if name.startswith("EVALGATE_") or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
