import json

import pytest

from fsm3d.messages import PAYLOADS, json_schema
from support.broker import SCHEMAS


@pytest.mark.parametrize("name", PAYLOADS)
def test_the_published_schema_is_current(name):
    assert json.loads((SCHEMAS / f"{name}.json").read_text()) == json_schema(name), "run `make docs`"
