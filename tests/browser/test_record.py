"""Activity, a trace, the audit log and usage, across two stations."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.world import World

pytestmark = pytest.mark.real

SPEND = "update('usage_update', used=1, size=9, cost={'amount': %s, 'currency': '%s'})"


def test_requests_show_as_they_come_and_costs_add_up_by_currency(world, visit):
    page = visit.page
    rows = page.get_by_role("list", name="Requests").get_by_role("listitem")
    visit.tab("Activity").click()
    visit.sees("No command has been sent yet")
    page.keyboard.type("gu")
    visit.sees("Start a session, or look further back")
    page.keyboard.type("ga")
    with closing(World(world.root / "lab")) as lab:
        lab.run(SPEND % (2, "EUR"))
        world.cli("link", "add", "lab", "--home", lab.home)
        world.run(SPEND % (0.5, "USD"))
        lab.run(SPEND % (0.25, "USD"))
        world.cli("act", "rules.forget", "id=zz", status=1)
        expect(rows).to_have_count(4)
        for said in ("gate.forget", "by CLI", "local", "refused", "No remembered rule"):
            expect(rows.first).to_contain_text(said)
        visit.check()
        page.get_by_label("By station").select_option("lab")
        expect(rows).to_have_count(2)
        page.get_by_role("searchbox").fill("eur")
        expect(rows).to_have_text([re.compile(r"sessions.prompt update\(.*EUR.*labaccepted")])

        visit.tab("Usage").click()
        expect(page.get_by_role("link", name="Cost in USD $0.75")).to_be_visible()
        page.get_by_role("link", name="Cost in EUR 2.00 EUR").click()
        visit.sees("actor 2.00 EUR")
        page.get_by_role("img", name="by day").hover()
        visit.sees("actor 0.00 EUR")
        page.get_by_text("The same as a table").click()
        expect(page.get_by_role("table", name="Cost in EUR by day")).to_contain_text("2.00 EUR")
        visit.check()


def test_the_audit_log_leads_to_the_trace_of_a_decision(world, visit):
    page = visit.page
    world.configure(more='[policy]\nallow = ["shell(ls)"]\ndeny = ["shell(rm *)"]')
    visit.tab("Audit").click()
    world.run(r"ask('ls'); ask('rm x\u200b')", status=1)
    rows = page.get_by_role("row")
    expect(rows).to_contain_text(
        ["Outcome", "rm xU+200B; the rule shell(rm *) denies it", "allowedapproval.decidedrule"]
    )
    visit.check()
    for key in ("j", "Enter"):
        page.keyboard.press(key)
    selected = page.get_by_role("region", name="Selected span")
    expect(selected).to_contain_text("approvaldenied")
    expect(visit.tab("Activity")).to_have_attribute("aria-current", "page")
    expect(page.get_by_role("list", name="Spans").get_by_role("listitem")).to_contain_text(
        ["request sessions.prompt", "run ask(", "tool ls", "approval ls", "approval rm x"]
    )
    page.get_by_role("list", name="Spans").get_by_text("ls", exact=True).first.click()
    expect(selected).to_contain_text("Bya program that the station runs")
    visit.check()


@pytest.mark.long
def test_a_long_record_is_paged_and_an_open_trace_grows(world, visit):
    page = visit.page
    rows = page.get_by_role("list", name="Requests").get_by_role("listitem")
    with world.app("local") as app:
        for number in range(100):
            app.call("memory.add", {"text": f"note {number}"})
    session = world.start("ask('make')\nfor n in range(110): ask(f'ls {n}')")
    world.approval()
    visit.tab("Activity").click()
    expect(rows).to_have_count(99)  # A page is 100 facts, and the prompt is one more.
    visit.button("Show older").click()
    expect(rows).to_have_count(101)
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    spans = page.get_by_role("list", name="Spans").get_by_role("listitem")
    expect(spans.last).to_contain_text("approval make open")
    visit.check()
    world.configure(more='[policy]\nallow = ["shell(ls *)"]')
    world.cli("deny", world.approval()["id"])
    world.finish(session)
    expect(visit.button("spans after")).to_be_visible()
    expect(spans).to_have_count(200)
    page.keyboard.press("e")
    expect(page.get_by_role("region", name="Selected span")).to_contain_text("denied")
