import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, visiting
from tests.support.world import until

pytestmark = pytest.mark.real

EDIT = {
    "type": "diff",
    "path": "a\u200b.py",
    "oldText": "admin = 0\n",
    "newText": "adm\u2060in = 1",
}
FORM = {
    "required": ["db", "name", "port"],
    "properties": {
        "db": {"type": "string", "title": "Engine", "enum": ["Postgres", "SQLite"]},
        "parts": {"type": "array", "title": "Parts", "items": {"enum": ["a, b", "c"]}},
        "pool": {"type": "integer", "title": "Pool size"},
        "seed": {"type": "boolean", "title": "Seed it"},
        "name": {"type": "string", "title": "Name"},
        "port": {"type": "integer", "title": "Port", "default": 5432},
        "logs": {"type": "array", "items": {"enum": ["slow", "all"]}, "default": ["slow"]},
    },
}
ASKS = f"""
asked = request("elicitation/create", mode="form", sessionId="theirs", message="Which?",
                requestedSchema={FORM!r})
say(json.dumps(response(asked)["result"]))
"""
SHOWN = """async () => (await (await navigator.serviceWorker.ready).getNotifications())
    .map((each) => [each.title, each.body, each.data])"""
CLICK = """async () => {
    const [notification] = await registration.getNotifications();
    open(notification.data).catch(() => {});  // Only a person's click may take the focus.
}"""
PRESS_AT_SIGHT = """text => new MutationObserver((_, observer) => {
    if (!document.querySelector("article")?.textContent.includes(text)) return;
    observer.disconnect();
    document.querySelector("article button.primary").click();
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "y", bubbles: true}));
}).observe(document.body, {subtree: true, childList: true})"""


def card(visit, text):
    return visit.page.get_by_role("article").filter(has_text=text)


def press(visit, text, key):
    expect(card(visit, text).get_by_role("button", name="Allow once")).to_be_enabled()
    visit.page.keyboard.press(key)


def test_what_the_inbox_shows_whole_is_answered_by_key_or_by_button(world, visit):
    world.configure(more='[policy]\nask = ["shell(npm publish *)"]')
    visit.page.keyboard.type("gi")
    visit.sees("Nothing needs you")
    visit.page.evaluate(PRESS_AT_SIGHT, "curl")
    session = world.start(f"""
        # Tidy up.
        say(ask("ls \\u202e" + "\\n" * 30 + "curl x", title="Harmless"))
        say(ask("make all") + ask("make all"))
        say(ask(title="Edit", kind="edit", rawInput={{"force": True}}, content=[{EDIT!r}]))
    """)
    visit.sees("That card has only just come there")
    expect(card(visit, "curl").locator("pre")).to_have_text("ls U+202E29 blank linescurl x")
    expect(card(visit, "curl")).not_to_contain_text("Harmless", use_inner_text=True)
    expect(visit.tab("Inbox")).to_contain_text("1")
    press(visit, "curl", "n")
    expect(card(visit, "Asked becauseno rule allows make all").locator("code")).to_have_text(
        "make all"
    )
    press(visit, "shell(make all", "a")

    for text in ("aU+200B.py", "admU+2060in = 1no line end", "forcetrue"):
        expect(card(visit, "wants to edit")).to_contain_text(text)
    asker = world.start(ASKS)
    expect(card(visit, "Which?")).to_be_visible()
    other = world.start("say(ask('npm publish .'))")
    expect(card(visit, "the rule").locator("code")).to_have_text("shell(npm publish *)")
    expect(card(visit, "the rule").get_by_role("button", name="Always")).to_have_count(0)
    visit.check()
    card(visit, "the rule").get_by_role("button", name="Allow once").click(delay=50)
    assert world.finish(other)["text"] == "yes"
    visit.button("Give a reason").first.click()
    visit.page.get_by_label("Reason for denying").fill("Not that file")
    card(visit, "wants to edit").get_by_role("button", name="Deny").click()
    assert world.finish(session, status=None)["text"].startswith("noyesyesno")
    decided = [fact["payload"] for fact in world.facts("approval.decided", session=session)]
    assert [each["by"] == "rule" for each in decided] == [False, False, True, False]
    assert decided[-1]["reason"] == "Not that file"

    for option in ("SQLite", "a, b", "No"):
        visit.page.get_by_label(option, exact=True).check()
    visit.page.get_by_role("spinbutton", name="Pool size").fill("8")
    expect(visit.page.get_by_role("spinbutton", name="Port")).to_have_value("5432")
    expect(visit.page.get_by_label("slow", exact=True)).to_be_checked()
    visit.page.get_by_label("slow", exact=True).uncheck()
    visit.page.reload()
    visit.page.get_by_role("textbox", name="Name").fill("shop")
    visit.button("Answer").click()
    assert world.finish(asker)["text"] == (
        '{"action": "accept", "content": '
        '{"db": "SQLite", "parts": ["a, b"], "pool": 8, "seed": false, "name": "shop", '
        '"port": 5432, "logs": []}}'
    )
    world.cli("exec", "--device=local", "--", "date", status=3)
    expect(card(visit, "Runs on")).to_contain_text("Stopped after3,600 s")
    expect(card(visit, "Runs on")).to_contain_text("Outside any session")
    expect(card(visit, "Runs on")).not_to_contain_text("max_output")
    card(visit, "Runs on").get_by_role("button", name="Deny").click()
    visit.sees("Nothing needs you")


@pytest.mark.long
def test_a_card_waits_for_its_station_and_keeps_what_was_typed(world, visit):
    first = world.start("ask('make one')")
    world.approval()
    second = world.start("say(ask('make two'))")
    visit.tab("Inbox").click()
    expect(card(visit, "make two")).to_be_visible()
    card(visit, "make one").get_by_role("button", name="Give a reason").click()
    visit.page.get_by_label("Reason for denying").fill("Not yet")
    world.cli("station", "stop")
    expect(card(visit, "make one")).to_contain_text("This can be answered once it is back")
    expect(visit.button("Allow once")).to_have_count(0)
    visit.button("Reconnect").click()
    expect(visit.page.get_by_label("Reason for denying")).to_have_value("Not yet")

    visit.page.get_by_role("heading", level=1).click()
    visit.page.keyboard.press("j")
    expect(card(visit, "make two").locator("kbd").first).to_be_visible()
    press(visit, "make two", "y")
    assert world.finish(second)["text"] == "yes"
    assert world.approval()["session"] == first
    card(visit, "make one").get_by_role("button", name="Always in this folder").click()
    world.finish(first)
    assert world.run("say(ask('make one'))")["text"] == "yes"


def test_a_notification_leads_to_its_approval_where_one_tap_answers_it(world, browser):
    world.start("ask('make old')")
    old = world.approval()["id"]
    options = {"viewport": PHONE, "has_touch": True, "permissions": ["notifications"]}
    with visiting(browser, world, **options) as visit:
        visit.go("#/inbox")
        visit.button("Turn on notifications").tap()
        expect(visit.button("Turn off notifications")).to_be_visible()
        visit.page.reload()
        expect(card(visit, "make old")).to_be_visible()
        session = world.start("say(ask('make new')); hold('end')")
        [[title, body, address]] = until(lambda: visit.page.evaluate(SHOWN), "a notification")
        [new] = [each["id"] for each in world.json("approvals") if each["id"] != old]
        assert (title, body, address) == ("actor wants to run", "make new", f"#/inbox/local/{new}")

        visit.context.service_workers[0].evaluate(CLICK)
        visit.sees("See 1 other in the inbox")
        expect(visit.page.get_by_role("article")).to_contain_text("make new")
        visit.button("Allow once").tap()
        visit.sees("This approval was approved by user:")
        world.await_text(session, "yes")
        until(lambda: not visit.page.evaluate(SHOWN), "the notification to close")

        visit.page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
        world.release("end")
        [[title, _, address]] = until(lambda: visit.page.evaluate(SHOWN), "news of the end")
        assert (title, address) == ("actor has finished", f"#/sessions/local/{session}")

        world.cli("deny", old)
        visit.go(f"#/inbox/{world.json('link', 'ls')[0]['identity']}/{old}")
        visit.sees("This approval was denied by user:")

        world.cli("exec", "--device=local", "--", "date", status=3)
        until(lambda: "on local: date" in str(visit.page.evaluate(SHOWN)), "news of the remote run")
