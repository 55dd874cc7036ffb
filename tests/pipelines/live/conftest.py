import pytest

from tests.pipelines.live.running import Running


@pytest.fixture
def start(tmp_path):
    """Start the command in a process of its own, which ends with the test."""
    started = []

    def start(*arguments, **more):
        started.append(Running(arguments, tmp_path, **more))
        return started[-1]

    yield start
    for running in started:
        running.kill()
