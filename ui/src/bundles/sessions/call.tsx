/** A tool call: one line, which unfolds. */

import {
  Check,
  ChevronRight,
  FilePen,
  FileText,
  FileX,
  Globe,
  ListChecks,
  Search,
  SquareTerminal,
  Wrench,
} from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Fact, Icon } from "waystation";
import {
  asText,
  Badge,
  Code,
  Counts,
  FileDiff,
  fileBetween,
  Markdown,
  plural,
  totals,
  whoIs,
} from "waystation/parts";
import { useHere } from "./here";
import type { Call } from "./story";

const MOST_CHARACTERS = 20_000;
const FIRST_LINES = 16;
/** Counting the lines of a longer edit would slow the page before anyone has asked to see it. */
const MOST_COUNTED = 10_000;
// biome-ignore lint/suspicious/noControlCharactersInRegex: They are what it is for.
const COLOURS = /\x1b\[[\d;]*m/g;
const ICONS = new Map<string, Icon>([
  ["read", FileText],
  ["edit", FilePen],
  ["move", FilePen],
  ["delete", FileX],
  ["search", Search],
  ["execute", SquareTerminal],
  ["fetch", Globe],
  ["switch_mode", ListChecks],
]);

/** What a program has printed, without the codes that colour a terminal. Any other is shown. */
export function uncoloured(output: string): string {
  return output.replace(COLOURS, "");
}

interface FoldProps {
  icon: Icon;
  label: string;
  line: ComponentChildren;
  /** Asked for only while it is unfolded. */
  children: () => ComponentChildren;
}

export function Fold({ icon: Mark, label, line, children }: FoldProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="fold" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="row">
        <Mark size={14} aria-hidden />
        <span class="offscreen">{label}: </span>
        {line}
        <ChevronRight size={14} class="chevron" />
      </summary>
      {isOpen && <div class="stack">{children()}</div>}
    </details>
  );
}

function Status({ status }: Pick<Call, "status">) {
  if (status === "completed") return <Check size={14} class="good" role="img" aria-label="done" />;
  if (status !== "pending" && status !== "in_progress") return <Badge word={status} />;
  return <span class="dot active" role="img" aria-label="running" />;
}

function Lines({ diffs }: Pick<Call, "diffs">) {
  return useMemo(() => {
    const size = diffs.reduce((sum, each) => sum + each.new.length + (each.old?.length ?? 0), 0);
    if (size > MOST_COUNTED) return null;
    return <Counts {...totals(diffs.map((each) => fileBetween(each.path, each.old, each.new)))} />;
  }, [diffs]);
}

function verdict({ outcome, payload }: Fact<"approval.decided">): string {
  if (outcome === "cancelled") return `The approval is void: ${payload.reason}`;
  const by = payload.rule ? `the rule ${payload.rule}` : whoIs(payload.by);
  const told = `${payload.allowed ? "Allowed" : "Denied"} by ${by}`;
  return payload.reason ? `${told}: ${payload.reason}` : told;
}

function Input({ call: { input, kind } }: { call: Call }) {
  if (input === null) return null;
  const { command, plan } = Object(input) as Record<string, unknown>;
  if (typeof command === "string") return <Code text={command} language="bash" />;
  if (kind === "switch_mode" && typeof plan === "string") return <Markdown text={plan} />;
  const text = JSON.stringify(input, null, 2);
  return text === "{}" ? null : <Code text={text} language="json" />;
}

/** What matters is at the end of a command's output, and at the start of anything else. */
function Output({ call: { output, kind } }: { call: Call }) {
  const [isWhole, setWhole] = useState(false);
  const leftOut = output.length - MOST_CHARACTERS;
  const lines = uncoloured(output.slice(-MOST_CHARACTERS)).trimEnd().split("\n");
  const isCut = !isWhole && lines.length > 1.5 * FIRST_LINES;
  const isTail = kind === "execute";
  const part = isTail ? lines.slice(-FIRST_LINES) : lines.slice(0, FIRST_LINES);
  return (
    <>
      <Code text={(isCut ? part : lines).join("\n")} />
      {isCut && (
        <button type="button" class="quiet rest" onClick={() => setWhole(true)}>
          Show {plural(lines.length - FIRST_LINES, isTail ? "earlier line" : "more line")}
        </button>
      )}
      {leftOut > 0 && <p class="muted small">{plural(leftOut, "earlier character")} not shown.</p>}
    </>
  );
}

function Details({ call }: { call: Call }) {
  const { diffs, output, decision, input } = call;
  const folder = `${useHere().session.cwd}/`;
  return (
    <>
      {diffs.map(({ path, ...texts }, index) => (
        <FileDiff
          key={index}
          path={path.startsWith(folder) ? path.slice(folder.length) : path}
          {...texts}
        />
      ))}
      {!diffs.length && <Input call={call} />}
      {output && <Output call={call} />}
      {decision && <p class="muted small">{asText(verdict(decision))}</p>}
      {!(diffs.length || output || decision || input) && <p class="muted small">No details.</p>}
    </>
  );
}

export function CallView({ call }: { call: Call }) {
  const { decision, status, kind } = call;
  const title = asText((call.title || kind).slice(0, 500));
  const isPersons = decision?.payload.allowed && decision.payload.by.startsWith("user:");
  const line = (
    <>
      <span class={kind === "execute" ? "grow clip mono" : "grow clip"} title={title}>
        {title}
      </span>
      {call.diffs.length > 0 && <Lines diffs={call.diffs} />}
      {isPersons && <span class="tag wide-only">approved</span>}
      <Status status={status} />
    </>
  );
  return (
    <Fold icon={ICONS.get(kind) ?? Wrench} label="Tool call" line={line}>
      {() => <Details call={call} />}
    </Fold>
  );
}
