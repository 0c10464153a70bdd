/** What is worth a notification. */

import { computed, effect } from "@preact/signals";
import type { App, Fact } from "waystation";
import { address, deedOf } from "waystation/parts";
import type { Inbox, Item } from "./items";
import type { Notice, Notifier } from "./notifier";

/** A task may come back, with another change or for another reason. */
function tagOf(item: Item): string {
  const round = item.kind === "task" ? `/${item.hold.kind}/${item.task.change}` : "";
  return `${item.kind}/${item.link}/${item.id}${round}`;
}

async function sessionOf(app: App, link: string, session: string) {
  const found = await app.call(link, "sessions.list", { session }).catch(() => []);
  return found[0];
}

async function noticeOf(app: App, item: Item): Promise<Notice> {
  const { link, id } = item;
  const tag = tagOf(item);
  if (item.kind === "task") {
    const title = item.hold.kind === "review" ? "A task awaits your review" : "A task needs you";
    return { tag, title, body: item.task.title, href: address("tasks", link, id) };
  }
  const { session } = item.kind === "approval" ? item.approval : item.question;
  const agent = (await sessionOf(app, link, session))?.agent ?? "An agent";
  const href = address("inbox", link, id);
  if (item.kind === "question") {
    return { tag, title: `${agent} asks`, body: item.question.message, href };
  }
  const { command, locations, particulars, title } = item.approval;
  // With particulars, the title says where the command runs.
  const plain = command ?? (locations.join("\n") || title);
  const body = Object.keys(particulars).length ? title : plain;
  return { tag, title: `${agent} ${deedOf(item.approval)}`, body, href };
}

/** What a station's first answer holds was there before the page, and is no news. */
export function announceItems(app: App, inbox: Inbox, notifier: Notifier): void {
  const known = new Map<string, Set<string>>();
  const announce = async (item: Item, source: string) => {
    const notice = await noticeOf(app, item);
    if (known.get(source)?.has(notice.tag)) await notifier.show(notice);
  };
  const unsubscribe = inbox.sources.subscribe((sources) => {
    for (const { kind, link, data } of sources) {
      if (!data) continue;
      const source = `${kind}/${link}/`;
      const [was, is] = [known.get(source), new Set(data.map(tagOf))];
      known.set(source, is);
      const isPast = (tag: string) => !is.has(tag) && (was?.has(tag) ?? tag.startsWith(source));
      if (!was || [...was].some(isPast)) notifier.close(isPast);
      if (!was || !notifier.isOn.peek()) continue;
      for (const item of data.filter((each) => !was.has(tagOf(each)))) announce(item, source);
    }
  });
  app.onUnload(unsubscribe);
}

async function endingOf(app: App, inbox: Inbox, link: string, fact: Fact): Promise<Notice | null> {
  const tag = `ended/${link}/${fact.seq}`;
  const how = fact.outcome === "succeeded" ? "has finished" : `has ended: ${fact.outcome}`;
  if (fact.phase === "task.ended" && fact.payload.receipt) {
    const { task, title, reason, is_plain } = fact.payload.receipt;
    const href = address("tasks", link, task);
    return is_plain ? null : { tag, title: `A task ${how}`, body: `${title}\n${reason}`, href };
  }
  const session = fact.meta.conversation && (await sessionOf(app, link, fact.meta.conversation));
  if (!session || session.origin?.how === "delegate") return null;
  // A task's turns are steps on its way.
  const isOfTask = inbox.openTasks
    .peek()
    .some(({ worktree, is_plain }) => worktree && !is_plain && session.cwd.startsWith(worktree));
  const href = address("sessions", link, session.id);
  return isOfTask ? null : { tag, title: `${session.agent} ${how}`, body: session.title, href };
}

export function announceEndings(app: App, inbox: Inbox, notifier: Notifier): void {
  const follow = (link: string) =>
    app.facts(
      link,
      { phases: ["run.ended", "task.ended"], last: 0, follow: true },
      async (news) => {
        for (const fact of "facts" in news && document.hidden ? news.facts : []) {
          const notice = fact.outcome !== "cancelled" && (await endingOf(app, inbox, link, fact));
          if (notice) await notifier.show(notice);
        }
      },
    );
  // Following a station that the user has stopped would start it.
  const met = new Set<string>();
  const names = computed(() => {
    for (const { name, available } of app.links.value) if (available) met.add(name);
    return JSON.stringify(app.links.value.map(({ name }) => name).filter((name) => met.has(name)));
  });
  app.onUnload(
    effect(() => {
      const feeds = notifier.isOn.value ? (JSON.parse(names.value) as string[]).map(follow) : [];
      return () => {
        for (const stop of feeds) stop();
      };
    }),
  );
}
