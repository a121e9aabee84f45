import pytest

from tests.web.logs import write_story
from tests.web.served import Served


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    return write_story(tmp_path_factory.mktemp("web") / "story.db")


@pytest.fixture(scope="session")
def served(story):
    with Served(story, "--allow-host", "reckon.example") as running:
        yield running
