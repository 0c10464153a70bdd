"""No way of editing the config drops a rule unnoticed."""

DENY = '[policy]\ndeny = ["shell(rm -rf *)"]'
ASK = "say(ask('rm -rf x'))"


def test_a_broken_edit_after_an_empty_moment_keeps_the_rules_and_is_told(world):
    world.configure(more=DENY)
    session = world.run("say('hi')", "--approve", "all")["session"]
    (world.home / "config.toml").write_text("")
    assert world.json("policy", "ls") == []
    world.configure(more='[policy]\ndeny = ["shell(curl *"]')
    done = world.cli("run", ASK, "--session", session)
    assert done.stdout == "no\n"
    assert "shell(curl *" in done.stderr
    assert "the last good config is in force" in done.stderr


def test_a_new_deny_rule_has_beaten_an_open_approval_by_the_next_look(world):
    world.run(ASK, status=3)
    world.configure(more=DENY)
    assert world.json("approvals") == []
