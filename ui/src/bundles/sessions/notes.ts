/** The facts that are told in one sentence. */

import type { Fact, Tone } from "waystation";
import type { questions, sessions } from "waystation/contracts";
import { compact, plural, whoIs } from "waystation/parts";

export interface Note {
  text: string;
  tone?: Tone;
  /** Another session that it is about. */
  session?: string | null;
  /** What it opens in this one. */
  opens?: string[];
}

export const ORIGINS: Record<sessions.Origin["how"], string> = {
  fork: "Forked from",
  delegate: "A sub-agent of",
  handoff: "Handed over from",
  import: "Imported from the agent's own CLI",
};

export function clock(seconds: number): string {
  const isNear = Math.abs(seconds - Date.now() / 1000) < 20 * 3600;
  const dateStyle = isNear ? undefined : "medium";
  return new Date(seconds * 1000).toLocaleString([], { dateStyle, timeStyle: "short" });
}

function parking({ reason, continues_at, resets_at }: sessions.RunParked): string {
  const told = `Parked: ${reason.replace(/\.$/, "")}.`;
  if (continues_at) return `${told} It continues by itself at ${clock(continues_at)}.`;
  return resets_at ? `${told} The limit is reset at ${clock(resets_at)}.` : told;
}

function answer(fact: Fact<"question.answered">, fields: questions.Field[]): string {
  const { reason, values } = fact.payload;
  const by = whoIs(fact.payload.by);
  if (fact.outcome === "denied") return `Declined by ${by}.`;
  if (fact.outcome !== "succeeded") return `The question is void: ${reason}.`;
  const told = Object.entries(values).map(([id, given]) => {
    const field = fields.find((each) => each.id === id);
    if (field?.secret) return "(secret)";
    if (typeof given === "boolean") return given ? "yes" : "no";
    const label = (value: unknown) => field?.options.find((o) => o.value === value)?.label ?? value;
    return [given].flat().map(label).join(", ");
  });
  return told.length ? `Answered by ${by}: ${told.join("; ")}` : `Answered by ${by}.`;
}

/** `asked` has the fields of the questions so far, by their ids. */
export function noteOf(fact: Fact, asked: Map<string, questions.Field[]>): Note | null {
  switch (fact.phase) {
    case "agent.notice":
      return { text: fact.payload.text, tone: "warning" };
    case "alert.raised":
      return { text: `Alert: ${fact.payload.text}`, tone: "bad" };
    case "text.decided":
      if (fact.payload.of !== "tool.result" || fact.outcome === "succeeded") return null;
      return { text: `A tool's result was withheld: ${fact.payload.reason}.`, tone: "warning" };
    case "question.asked":
      return { text: `Asked: ${fact.payload.message}` };
    case "question.answered":
      return { text: answer(fact, asked.get(fact.payload.id) ?? []) };
    case "session.opened": {
      const { origin } = fact.payload;
      return origin && { text: ORIGINS[origin.how], session: origin.session };
    }
    case "session.closed":
      return { text: "The session was closed." };
    case "run.parked":
      return { text: parking(fact.payload), tone: "warning" };
    case "run.resumed":
      return { text: "Resumed." };
    case "run.asleep":
      return { text: `Asleep until ${clock(fact.payload.until)}.` };
    case "run.handed_off":
      return { text: `Handed over to ${fact.payload.agent}.` };
    case "run.undone": {
      const files = fact.payload.files.map((each) => each.path).join(", ") || "no file";
      return { text: `${fact.payload.redo ? "Redid" : "Undid"} run ${fact.payload.run}: ${files}` };
    }
    case "delegate.waiting": {
      const { agent, blocker, session } = fact.payload;
      return blocker && { text: `The sub-agent ${agent} waits for: ${blocker.text}`, session };
    }
    case "context.compacted":
      return { text: `Older messages were ${fact.payload.how} to make room for the model.` };
    case "context.assembled": {
      const { items, left_out, tokens, run } = fact.payload;
      if (!items.length && !left_out.length) return null;
      const sent = `${plural(items.length, "item")}, about ${compact(tokens)} tokens`;
      const rest = left_out.length ? `; ${left_out.length} left out` : "";
      const text = `Context: ${items.length ? sent : "nothing added"}${rest}`;
      return { text, opens: ["context", run ?? ""] };
    }
    default:
      return null;
  }
}
