from pathlib import Path

import pytest

from reckon.configuration import read_settings


@pytest.fixture
def load(tmp_path, monkeypatch, caplog):
    """Reads texts as the files 1.yaml, 2.yaml and so on. Returns the settings and the warnings."""
    monkeypatch.chdir(tmp_path)

    def read(*texts):
        paths = [f"{number}.yaml" for number in range(1, len(texts) + 1)]
        for path, text in zip(paths, texts, strict=True):
            Path(path).write_text(text)
        caplog.clear()
        return read_settings(paths), list(caplog.messages)

    return read
