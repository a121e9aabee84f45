from tests.commands.conftest import reckon

__all__ = ["reckon"]
