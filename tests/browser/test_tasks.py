import pytest
from playwright.sync_api import expect

from tests.support.task_world import Project, prompt
from waystation.station.callers import _user

pytestmark = pytest.mark.real

CHECK = "grep -q 'tax = 2' cart.py || { echo 'cart.py:2: the tax is wrong'; exit 1; }"
WORK = """
    tax = 2 if told else 9
    write("cart.py", f"price = 1\\ntax = {tax}\\n" + "# Of the price.\\n" * ("Say what" in told))
    if os.path.exists("old.md"):
        os.rename("old.md", "né w.md")
    write("logo.png", "\\0")
    write("long.txt", "line\\n" * 450)
    say(f"The tax is **{tax}** now.")
"""


def test_a_line_comment_reaches_the_agent_and_an_accepted_change_lands(world, browser, request):
    project = Project(world, {"cart.py": "price = 1\ntax = 0\n", "old.md": "Notes\n"})
    visit = request.getfixturevalue("visit")  # Only now, so that its agents take tasks.
    page = visit.page
    visit.tab("Tasks").click()
    visit.sees("There is no task yet")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("New task")
    expect(page.get_by_role("dialog")).not_to_contain_text("New session")  # Its key is taken here.
    page.keyboard.press("Escape")
    page.keyboard.press("c")
    page.get_by_label("Prompt").fill(prompt("Add the tax", WORK))
    page.get_by_label("Repository").fill(str(project.path))
    page.get_by_label("Verify commands").fill(CHECK)
    page.get_by_role("dialog").get_by_role("button", name="Start").click()

    visit.button("Show 1 earlier check").click()
    expect(page.get_by_text("The tax is 2 now.").locator("strong")).to_have_text("2")
    stages = page.locator(".task-history strong")
    expect(stages).to_have_text(["prepare", "work", "verify", "work", "verify", "review"])
    page.get_by_text("The whole prompt").click()
    visit.sees("tax = 2 if told else 9")
    page.get_by_text("exit 1", exact=True).click()
    expect(page.get_by_role("list", name="Failures")).to_have_text("cart.py:2 the tax is wrong")
    for name in ("old.md → né w.md renamed", "logo.png new binary", "Show 50 more lines"):
        expect(visit.button(name)).to_be_visible()
    visit.button("long.txt new").click()

    visit.button("Comment on line 2 of cart.py").click()
    page.get_by_role("textbox", name="Comment").fill("Say what it is of.")
    page.keyboard.press("Control+Enter")
    for key in ("ArrowUp", "Enter"):
        page.keyboard.press(key)
    page.get_by_role("textbox", name="Comment").fill("Was this free?")
    visit.check()
    page.reload()
    visit.sees("2 comments to send")
    visit.button("Request changes").click()
    visit.button("Send to actor").click()

    expect(page.locator(".diff")).to_contain_text("# Of the price.")
    told = [m for m in world.received() if m.get("method") == "session/prompt"][-1]
    assert told["params"]["prompt"][0]["text"].endswith(
        "- cart.py:2: Say what it is of.\n  > +tax = 2\n- cart.py:2: Was this free?\n  > -tax = 0"
    )
    task = page.url.rpartition("/")[2]
    visit.tab("Inbox").click()
    page.get_by_role("link", name="Review", exact=True).click()
    visit.button("Accept and merge").click()
    visit.sees("It was merged into main.")
    reviewed = [each["change"] for each in project.show(task)["reviews"]]
    assert [each["change"] for each in visit.sent("tasks.accept")] == reviewed[-1:]
    assert {each["change"] for each in visit.sent("tasks.diff")} - {None} == set(reviewed)
    assert project.titles() == ["Add the tax", "By hand"]
    assert project.git("show", "main:cart.py") == "price = 1\ntax = 2\n# Of the price."
    visit.go(f"#/inbox/local/{task}")
    visit.sees(f"This task was accepted by {_user()} (through HTTP")

    visit.tab("Audit").click()
    ending = page.get_by_role("row", name=f"task.ended worker of {task}")
    expect(ending).to_contain_text("Add the tax; actor; It was")
    visit.tab("Usage").click()
    expect(page.get_by_role("table", name="by folder")).to_contain_text("Tasks of project")

    project.run("Wait for ever", "write('a', 'b'); hold('never')", "--detach")
    visit.tab("Tasks").click()
    expect(page.get_by_role("region", name="Done")).to_contain_text("Add the tax")
    working = page.get_by_role("region", name="Working").get_by_role("link")
    expect(working).to_contain_text("Wait for ever")
    visit.check()
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    visit.button("Cancel…").click()
    visit.button("Cancel the task").click()
    visit.button("Retry").click()
    expect(visit.button("Show the work so far")).to_be_visible()
