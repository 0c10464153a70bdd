/** All of what would be approved, with nothing cut and nothing hidden. */

import type { gate } from "waystation/contracts";
import { FileDiff, Path } from "./diff";
import { plural } from "./format";
import { Markdown } from "./markdown";
import { asText, Exact } from "./text";

/** So much blank space that what follows it could be overlooked. */
const VOID = /(\n(?:[ \t]*\n){3,}|[ \t]{80,})/;

/** Blank space is counted instead of drawn. */
function Whole({ text }: { text: string }) {
  const told = (blank: string) =>
    blank.startsWith("\n") ? (
      <mark class="void lines">{plural(blank.split("\n").length - 2, "blank line")}</mark>
    ) : (
      <mark class="void">{plural(blank.length, "blank")}</mark>
    );
  return (
    <>
      {text.split(VOID).map((piece, n) => (n % 2 ? told(piece) : <Exact key={n} text={piece} />))}
    </>
  );
}

/** The gate names a rule or a path bare, and quotes a command. Any of them may hold backticks. */
const QUOTED =
  /(?<=^the rule )(.+)(?= asks$)|(?<=^no rule allows this \w+ of )(.+)|`(.+?)`(?=$|[ .,;:])/s;

function Why({ text }: { text: string }) {
  return text.split(QUOTED).map((piece, n) => {
    const Tag = n % 4 ? "code" : "span";
    return (
      piece && (
        <Tag key={n}>
          <Whole text={piece} />
        </Tag>
      )
    );
  });
}

function fieldsOf(input: unknown): [string, unknown][] {
  if (input === null || input === undefined) return [];
  return typeof input === "object" && !Array.isArray(input)
    ? Object.entries(input)
    : [["input", input]];
}

export function Call({ approval }: { approval: gate.Approval }) {
  const { command, diffs, cwd, kind } = approval;
  const fields = fieldsOf(approval.input);
  const plan = kind === "switch_mode" && fields.find(([name]) => name === "plan")?.[1];
  const inDiffs: unknown[] = diffs
    .flatMap((diff) => [diff.path, diff.old, diff.new])
    .filter(Boolean);
  const isDrawn = ([name, value]: [string, unknown]) =>
    inDiffs.includes(value) ||
    (name === "command" && value === command) ||
    (name === "plan" && typeof plan === "string");
  const particulars = Object.entries(approval.particulars);
  const rest = particulars.length ? [] : fields.filter((field) => !isDrawn(field));
  const paths = approval.locations.filter((path) => !inDiffs.includes(path));
  return (
    <>
      {command !== null && (
        <pre class="ask-command">
          <Whole text={command.replace(/\n+$/, "")} />
        </pre>
      )}
      {typeof plan === "string" && (
        <div class="ask-plan stack">
          <Markdown text={plan} />
          <details>
            <summary class="muted small">Its exact text</summary>
            <pre>
              <Whole text={plan} />
            </pre>
          </details>
        </div>
      )}
      {diffs.map((diff, index) => (
        <FileDiff key={index} {...diff} path={within(cwd, diff.path)} exact />
      ))}
      <dl class="ask-facts">
        {command === null && !diffs.length && !plan && (
          <>
            <dt>It calls this</dt>
            <dd>
              <Whole text={approval.title} />
            </dd>
          </>
        )}
        {rest.map(([name, value]) => (
          <div key={name}>
            <dt class="mono">
              <Path path={name} />
            </dt>
            <dd class="mono">
              <Whole text={typeof value === "string" ? value : JSON.stringify(value, null, 2)} />
            </dd>
          </div>
        ))}
        {particulars.map(([label, words]) => (
          <div key={label}>
            <dt>{asText(label)}</dt>
            <dd>
              <Whole text={words} />
            </dd>
          </div>
        ))}
        <Exactly name="Touches" texts={paths} />
        {!particulars.length && <Exactly name="In" texts={[cwd]} />}
        {approval.why && (
          <>
            <dt>Asked because</dt>
            <dd>
              <Why text={approval.why} />
            </dd>
          </>
        )}
        <Exactly name="“Always” adds" texts={approval.remember} />
      </dl>
    </>
  );
}

function within(folder: string, path: string): string {
  return path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : path;
}

function Exactly({ name, texts }: { name: string; texts: string[] }) {
  if (!texts.length) return null;
  return (
    <>
      <dt>{name}</dt>
      <dd class="mono">
        {texts.map((text) => (
          <div key={text}>
            <Path path={text} />
          </div>
        ))}
      </dd>
    </>
  );
}
