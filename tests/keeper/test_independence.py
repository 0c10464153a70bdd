"""What a keeper and its worker do not depend on, and do not share."""

import ast
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil

import waystation.keeper
from tests.support.trees import kill
from tests.support.world import alive, until
from waystation.keeper import folder, system
from waystation.station import keepers

PACKAGE = Path(waystation.keeper.__file__).parent


def test_the_worker_inherits_only_its_three_pipes_so_the_lock_ends_with_the_keeper(kept):
    kept.start("touch('ready'); hold('go')")
    kept.reached("ready")
    try:
        assert psutil.Process(kept.pid).num_fds() == 3
        assert folder.is_locked(kept.lock)
        kill(kept.keeper_pid)
        assert (kept.exit(), alive(kept.pid)) == (None, True)
    finally:
        kill(kept.pid)


def test_a_worker_that_signals_its_whole_group_does_not_hit_the_keeper(kept):
    kept.start("os.kill(0, signal.SIGKILL)")
    assert (kept.exit()["how"], kept.exit()["status"]) == ("exited", -9)


def test_a_keeper_outlives_the_removal_of_its_installation(kept, tmp_path, monkeypatch):
    installation = tmp_path / "installation"
    shutil.copytree(PACKAGE, installation / "waystation/keeper")
    shutil.copy(PACKAGE.parent / "__init__.py", installation / "waystation")
    monkeypatch.setattr(keepers, "_PACKAGE_PARENT", str(installation))
    kept.start("os.write(1, os.read(0, 5) * (1 << 20)); hold('never')")
    assert str(installation) in kept.keeper.cmdline()
    shutil.rmtree(installation)
    link = kept.link()
    link.write(1, b"12345")
    until(lambda: kept.length() == 5 << 20)
    link.send("release", stream="stdout", offset=5 << 20)
    link.send("stop", grace=60)
    assert (kept.exit()["how"], kept.exit()["status"]) == ("stopped", -15)


def test_a_keeper_imports_only_the_standard_library_and_nothing_late():
    modules, late = set(), []
    for source in PACKAGE.glob("*.py"):
        for node in ast.walk(ast.parse(source.read_text())):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module)
            elif isinstance(node, ast.FunctionDef):
                late += [n for n in ast.walk(node) if isinstance(n, ast.Import | ast.ImportFrom)]
    outside = {name for name in modules if name.split(".")[0] not in sys.stdlib_module_names}
    assert {".".join(name.split(".")[:2]) for name in outside} == {"waystation.keeper"}
    assert late == []


def test_a_pid_with_another_start_time_is_not_signalled():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        system.send_signal((bystander.pid, "an earlier time"), signal.SIGKILL)
    assert bystander.returncode == 0


def test_two_who_ask_whether_a_lock_is_held_do_not_see_each_other(tmp_path):
    path = str(tmp_path / "lock")
    os.close(folder.try_lock(path))
    ask = (
        "import sys; from waystation.keeper.folder import is_locked;"
        "print(flush=True); input(); print(sum(is_locked(sys.argv[1]) for _ in range(20000)))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    askers = [subprocess.Popen([sys.executable, "-c", ask, path], **pipes) for _ in range(2)]
    for asker in askers:
        asker.stdout.readline()
    for asker in askers:
        asker.stdin.write(b"\n")
    assert [asker.communicate()[0] for asker in askers] == [b"0\n", b"0\n"]
