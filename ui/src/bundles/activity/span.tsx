import { useApp, useQuery } from "waystation";
import type { audit } from "waystation/contracts";
import { address, asText, Badge, Code, Loaded, Stamp, whoIs } from "waystation/parts";
import { kindOf, lapse } from "./tree";

const PAYLOAD_CHARACTERS = 20_000;
const PAGES = new Map([
  ["session", "sessions"],
  ["task", "tasks"],
]);

function Fact({ fact: { seq, time, phase, payload } }: { fact: audit.SpanFact }) {
  const text = JSON.stringify(payload, null, 2);
  return (
    <div class="stack">
      <h3 class="row">
        <span class="mono grow clip">{phase}</span>
        <span class="muted small">
          <Stamp time={time} />
        </span>
      </h3>
      <Code text={text.slice(0, PAYLOAD_CHARACTERS)} language="json" />
      {text.length > PAYLOAD_CHARACTERS && (
        <p class="muted small">
          That is its start. <code>waystation events --json</code> has all of fact {seq}.
        </p>
      )}
    </div>
  );
}

export function SpanDetail(props: { link: string; trace: string; span: audit.Span }) {
  const { link, trace, span } = props;
  const facts = useQuery(link, "audit.span", { trace, span: span.span });
  const elsewhere = useApp().links.value.find(({ name }) => span.remarks.includes(`at ${name}`));
  const page = PAGES.get(kindOf(span));
  const rows = [
    [
      "Id",
      span.id && page ? (
        <a href={address(page, link, span.id)}>{span.id}</a>
      ) : (
        asText(span.id ?? "")
      ),
    ],
    ["By", asText(whoIs(span.actor))],
    ["Took", span.duration ? lapse(span.duration) : ""],
    ["Remarks", asText(span.remarks.join("; "))],
  ] as const;
  return (
    <section class="card stack span-detail" aria-label="Selected span">
      <div class="row">
        <span class="muted grow">{kindOf(span)}</span>
        <Badge word={span.outcome ?? "open"} tone={span.outcome ? undefined : "active"} />
      </div>
      {span.title && <h2>{asText(span.title)}</h2>}
      <dl class="small">
        {rows.map(
          ([name, value]) =>
            value && (
              <div key={name}>
                <dt class="muted">{name}</dt>
                <dd>{value}</dd>
              </div>
            ),
        )}
      </dl>
      <Loaded live={facts}>
        {(found) =>
          found.length ? (
            found.map((fact) => <Fact key={fact.seq} fact={fact} />)
          ) : (
            <p class="muted">
              Its facts are at another station.{" "}
              {elsewhere && (
                <a href={address("trace", elsewhere.name, span.span)}>Go on at {elsewhere.name}</a>
              )}
            </p>
          )
        }
      </Loaded>
    </section>
  );
}
