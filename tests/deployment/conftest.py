import socket

import pytest

from tests.deployment import examples
from tests.pipelines.conftest import saved  # noqa: F401


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def _furnished(tmp_path_factory):
    examples.furnish(folder := tmp_path_factory.mktemp("checkout"))
    return folder


@pytest.fixture
def checkout(_in_a_folder, _furnished, monkeypatch):
    """The working folder is one in which every job file runs."""
    monkeypatch.chdir(_furnished)
    return _furnished


@pytest.fixture
def no_network(monkeypatch):
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        pytest.fail("this test may use no network")  # which no retry catches

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    yield
    assert attempts == []


@pytest.fixture
def beam_results(monkeypatch):
    """The result of each pipeline that is run."""
    import apache_beam as beam

    results, run = [], beam.Pipeline.run

    def noted(*arguments, **options):
        results.append(run(*arguments, **options))
        return results[-1]

    monkeypatch.setattr(beam.Pipeline, "run", noted)
    return results
