"""The manual's links lead somewhere, and its examples work."""

import asyncio
import os
import re
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import AsyncMock

import pytest

from tests.support.receiver import Receiver
from tests.support.world import until
from waystation.plugins import capabilities
from waystation.runtime import Agent, ScriptedModel, call
from waystation.sdk import Harness
from waystation.sdk.host import InProcessHost
from waystation.station.config import Config
from waystation.station.hosting.bundled import load_plugins

ROOT = Path(__file__).parents[1]
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *MANUAL]
PLUGINS = ROOT / "docs" / "plugins.md"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def plugin_examples():
    """They go on from what `plugin new kitchen` makes."""
    template = ROOT / "src/waystation/faces/cli/templates/python/{{module}}.py.in"
    made, names = template.read_text().replace("{{name}}", "kitchen"), {}
    exec("".join([made, *blocks(PLUGINS, "python")]), names)
    return names


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in MANUAL if f"({page.relative_to(ROOT)})" not in readme] == []


@pytest.mark.parametrize("toml", [block for page in PAGES for block in blocks(page, "toml")])
def test_every_config_example_is_valid(tmp_path, toml):
    (tmp_path / "config.toml").write_text(toml)
    manifests = [host.manifest for host in load_plugins()]
    assert Config(tmp_path / "config.toml", tmp_path / "copy", manifests).problem() is None


def test_the_example_plugin_passes_its_own_test(tmp_path):
    plugin_examples()["test_a_pot_boils_through_a_crash"](tmp_path)


def test_the_example_tool_pays_once_and_refuses_too_much():
    names = {"payments": AsyncMock(**{"refund.return_value": "Paid."})}
    exec(*blocks(ROOT / "docs" / "tools.md", "python"), names)
    calls = [call("refund", order="7", cents=cents) for cents in (500, 50_000)]
    agent = Agent(ScriptedModel(*calls, "Done."), tools=[names["refund"]], approve="all")
    assert asyncio.run(agent.run("Refund it.")).text == "Done."
    [paid] = names["payments"].refund.call_args_list
    assert paid.args == ("7", 500)
    assert paid.kwargs["idempotency_key"]


def test_the_example_fetch_carries_its_secret(tmp_path):
    names, receiver = plugin_examples(), Receiver()
    ci = InProcessHost(names["ci"])
    ci.manifest = replace(ci.manifest, asks=ci.manifest.asks | {"network:127.0.0.1"})
    with closing(receiver), Harness(tmp_path, ci, capabilities.plugin) as station:
        receiver.open()
        station.load_config('[secrets]\nCI_TOKEN = "abc"')
        reply = station.begin(names["IsGreen"](receiver.url))
        until(lambda: station.settle() or reply.done())
    assert reply.result() is False
    assert receiver.requests[0].headers["Authorization"] == "Bearer abc"


@pytest.mark.slow
def test_the_five_minutes_lead_to_a_running_plugin(world):
    making, installing, reloading = blocks(PLUGINS, "sh")
    printed = world.cli("-ec", making + installing, program=["bash"]).stdout
    with open(world.folder / "kitchen" / "kitchen.py", "a") as file:
        file.write(blocks(PLUGINS, "python")[0])
    printed += world.cli("-ec", reloading, program=["bash"]).stdout
    promised = ["1 passed", *re.findall(r"# (.*)", installing + reloading)]
    assert [each for each in promised if each not in printed] == []


@pytest.mark.real
@pytest.mark.long
def test_the_example_component_is_built_from_python_and_runs(world):
    page, folder = ROOT / "docs" / "wasm.md", world.folder / "tiny"
    world.cli("plugin", "new", "tiny", "--host=wasm")
    (folder / "app.py").write_text(*blocks(page, "python"))
    tools = ["pip", "install", "-q", "--target", world.root / "tools", "componentize-py==0.25.*"]
    subprocess.run([os.environ["UV"], *tools, "--python", sys.executable], check=True)
    found = {"PATH": f"{world.root}/tools/bin:{world.env['PATH']}"}
    found["PYTHONPATH"] = str(world.root / "tools")
    building = blocks(page, "sh")[-1].partition("\n")[2]
    world.cli("-ec", building, program=["bash"], cwd=folder, env=found)
    manifest = folder / "plugin.toml"
    manifest.write_text(manifest.read_text().replace("plugin.wat", "plugin.wasm"))
    world.cli("plugin", "install", folder, "--yes")
    assert world.json("call", "tiny.hello", '{"name": "Ada"}') == "Hello, Ada! Visit 1."


def test_the_python_client_example_runs_a_command(world):
    (world.folder / "make").write_text("#!/bin/sh\necho made $1\n")
    (world.folder / "make").chmod(0o755)
    [example] = blocks(ROOT / "docs" / "cli.md", "python")
    path = {"PATH": f"{world.folder}:{world.env['PATH']}"}
    printed = world.cli("-c", example, program=[sys.executable], env=path).stdout
    assert printed.strip() == "succeeded made test"
