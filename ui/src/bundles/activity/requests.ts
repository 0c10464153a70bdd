/** The commands of every linked station, followed live and read back a page at a time. */

import { computed, signal } from "@preact/signals";
import type { App, Dispose, Fact, News, Problem } from "waystation";
import type { kernel } from "waystation/contracts";
import { type Sender, senderOf } from "waystation/parts";

export const PAGE = 100;
/** Of each station's facts. Past this many the oldest go, and can be read back again. */
const KEPT = 5000;
const PHASES = ["request.accepted", "request.failed", "run.queued"] as const;
const PROMPT_CHARACTERS = 200;

type RequestFact = Fact<(typeof PHASES)[number]>;

export interface Request extends Sender {
  link: string;
  id: string;
  time: number;
  topic: string;
  /** The start of the first that it has led to. */
  prompt?: string;
  /** An agent's own. */
  session: string | null;
  answer: "accepted" | "refused" | "failed";
  failure?: kernel.RequestFailed;
}

function isRequest(fact: Fact): fact is RequestFact {
  return PHASES.some((phase) => phase === fact.phase);
}

/** A prompt may be megabytes long, and only its first line is shown. */
function toKeep(facts: Fact[]): RequestFact[] {
  return facts.filter(isRequest).map((fact) => {
    if (fact.phase !== "run.queued") return fact;
    const [prompt = ""] = (fact.payload.prompt ?? "").trimStart().split("\n", 1);
    return { ...fact, payload: { ...fact.payload, prompt: prompt.slice(0, PROMPT_CHARACTERS) } };
  });
}

function requestsIn(link: string, facts: RequestFact[]): Request[] {
  const requests = new Map<string, Request>();
  for (const { phase, time, meta, payload } of facts) {
    const id = meta.request;
    const accepted = requests.get(id);
    if (phase === "run.queued") {
      if (accepted) accepted.prompt ??= payload.prompt;
      continue;
    }
    const request = accepted ?? {
      ...senderOf(meta.actor),
      link,
      id,
      time,
      topic: payload.topic ?? "(erased)",
      session: meta.conversation,
      answer: "accepted",
    };
    if (phase === "request.failed") {
      request.answer = accepted || payload.code === "failed" ? "failed" : "refused";
      request.failure = payload;
    }
    requests.set(id, request);
  }
  return [...requests.values()];
}

class Journal {
  /** Oldest first. Null until the station has answered. */
  readonly facts = signal<RequestFact[] | null>(null);
  readonly problem = signal<Problem | null>(null);
  readonly hasOlder = signal(false);
  readonly requests = computed(() => requestsIn(this.link, this.facts.value ?? []));
  readonly stop: Dispose;
  private isReading = false;

  constructor(
    private readonly app: App,
    readonly link: string,
  ) {
    const filter = { phases: [...PHASES], last: PAGE, follow: true };
    this.stop = app.facts(link, filter, (news) => this.hear(news));
  }

  readOlder(): void {
    const before = this.facts.peek()?.[0]?.seq;
    if (this.isReading || !this.hasOlder.peek()) return;
    this.isReading = true;
    const older: RequestFact[] = [];
    this.app.facts(this.link, { phases: [...PHASES], before, last: PAGE }, (news) => {
      if ("facts" in news) return older.push(...toKeep(news.facts));
      this.isReading = false;
      if ("error" in news) return this.app.toast(news.error.message, "bad");
      this.facts.value = [...older, ...(this.facts.peek() ?? [])];
      this.hasOlder.value = older.length === PAGE;
    });
  }

  private hear(news: News): void {
    if ("error" in news) this.problem.value = news.error;
    if (!("facts" in news)) return;
    const known = this.facts.peek();
    const all = [...(known ?? []), ...toKeep(news.facts)];
    this.facts.value = all.slice(-KEPT);
    if (all.length > KEPT || (!known && all.length >= PAGE)) this.hasOlder.value = true;
  }
}

export class Requests {
  readonly journals = signal<Journal[]>([]);
  readonly hasOlder = computed(() => this.journals.value.some((each) => each.hasOlder.value));
  /** Latest first, and only as far back as every station has been read, so there is no gap. */
  readonly all = computed(() => {
    const unfinished = this.journals.value.filter((each) => each.hasOlder.value);
    const horizon = Math.max(0, ...unfinished.map((each) => each.facts.value?.[0]?.time ?? 0));
    const requests = this.journals.value.flatMap((each) => each.requests.value);
    return requests.filter((each) => each.time >= horizon).sort((a, b) => b.time - a.time);
  });

  follow(app: App): Dispose {
    const keep = (names: string[]) => {
      const known = new Map(this.journals.peek().map((each) => [each.link, each]));
      for (const [name, each] of known) if (!names.includes(name)) each.stop();
      this.journals.value = names.map((name) => known.get(name) ?? new Journal(app, name));
    };
    const unsubscribe = app.links.subscribe((links) => keep(links.map((each) => each.name)));
    return () => {
      unsubscribe();
      keep([]);
    };
  }

  readOlder(): void {
    for (const each of this.journals.peek()) each.readOlder();
  }
}
