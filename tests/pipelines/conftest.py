import pytest

from motherlode.pipelines.readers import source
from motherlode.pipelines.readers.text import stream


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes under a name."""

    def save(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture(params=[None, 7, 50], ids=["whole", "blocks of 7", "blocks of 50"])
def cuts(request, monkeypatch):
    """Tiny blocks and splits, so that their borders fall everywhere."""
    if request.param:
        monkeypatch.setattr(stream, "CHUNK_BYTES", request.param)
        monkeypatch.setattr(source, "_SMALLEST_SPLIT", request.param)
