import sys
from pathlib import Path

from tests.support.world import until

DEMO = Path(__file__).parents[1] / "examples" / "demo.py"


def test_the_demo_holds_its_claims_in_a_throwaway_home(world):
    output = world.cli(program=[sys.executable, DEMO], env={"TMPDIR": str(world.folder)}).stdout
    assert (output.count("kill -9"), output.count("✓"), output.count("✗")) == (2, 7, 0)
    assert "run --agent claude" in output.splitlines()[-1]
    assert [path.name for path in world.home.iterdir()] == ["config.toml"]
    assert list(world.folder.iterdir()) == []
    until(lambda: not world.processes(), "the demo's processes to end")
