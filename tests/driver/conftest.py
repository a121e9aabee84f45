from collections.abc import Callable
from pathlib import Path
from textwrap import dedent

import pytest

from reckon.connectors.driver.inventory import Inventory, read_inventory


@pytest.fixture
def inventory_of(tmp_path: Path) -> Callable[[str], Inventory]:
    """Reads an inventory of gpu.example.com, whose given text starts on line 2."""

    def read(text: str) -> Inventory:
        path = tmp_path / "inventory.yaml"
        path.write_text("driver: gpu.example.com\n" + dedent(text).lstrip("\n"))
        return read_inventory(path)

    return read
