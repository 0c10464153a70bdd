"""Plugins that were written for protocol 1 still install and run. See also `test_shapes`."""

from importlib.resources import files

import pytest

from tests.support.frozen import FIXTURES

FROZEN = FIXTURES / "protocol-1"


@pytest.mark.slow
def test_a_process_plugin_steps_reads_refuses_and_runs_a_job(world):
    world.cli("plugin", "install", FROZEN / "process", "--yes")
    assert world.json("call", "elder.boil", '{"pot": "thé"}') == "thé is hot"
    assert world.json("call", "elder.pots") == [["thé", "warm"]]
    refusal = {"code": "invalid", "message": "Which pot?", "next_step": "Name one."}
    assert world.json("call", "elder.boil", status=2)["error"] == refusal


@pytest.mark.slow
def test_a_component_links_to_its_imports_and_is_called_by_its_exports(world):
    world.cli("plugin", "install", FROZEN / "wasm", "--yes")
    assert 0 < world.json("call", "elder.head") <= world.facts()[-1]["seq"]


def test_the_world_has_only_gained_imports():
    def declared(file):
        lines = map(str.strip, file.read_text().splitlines())
        return {line for line in lines if line.startswith(("import ", "export ", "world "))}

    frozen = declared(FROZEN / "wasm" / "plugin.wit")
    today = declared(files("waystation.wasm") / "plugin.wit")
    assert frozen - today == set()
    assert [line for line in today - frozen if not line.startswith("import ")] == []
