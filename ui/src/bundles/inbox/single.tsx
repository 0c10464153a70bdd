/** Where a notification leads: exactly one item, or what became of it. */

import { CheckCheck, SearchX } from "lucide-preact";
import { useQuery } from "waystation";
import { address, asText, Empty, plural, useStation, whoIs } from "waystation/parts";
import { Card } from "./card";
import type { Inbox } from "./items";
import { Troubles } from "./list";

function Fate({ link, id }: { link: string; id: string }) {
  const approval = useQuery(link, "gate.fate", { id }, { phases: ["approval.*"] });
  const question = useQuery(link, "questions.fate", { id }, { phases: ["question.*"] });
  const fate = approval.data ?? question.data;
  const isNeither = !fate && [approval, question].every((q) => q.data === null || q.error);
  const task = useQuery(link, "tasks.show", isNeither ? { task: id } : null, {
    phases: ["task.*"],
  });
  if (fate?.ending) {
    const what = approval.data ? "approval" : "question";
    return (
      <Empty title={`This ${what} was ${asText(fate.ending)}`} icon={CheckCheck}>
        <a href={address("sessions", link, fate.session)}>Open its session</a> to see what followed.
      </Empty>
    );
  }
  if (task.data) {
    const review = task.data.reviews.at(-1);
    const verdict =
      review && `${review.approved ? "accepted" : "sent back"} by ${whoIs(review.by)}`;
    const title = verdict ? `This task was ${asText(verdict)}` : "This task awaits no review";
    return (
      <Empty title={title} icon={CheckCheck}>
        <a href={address("tasks", link, id)}>Open the task</a> to see how it stands.
      </Empty>
    );
  }
  if (!task.error) return <p class="loading">Loading…</p>;
  return (
    <Empty title={`The station ${link} knows nothing of ${asText(id)}`} icon={SearchX}>
      Its session may have been erased.
    </Empty>
  );
}

export function Single({ inbox, station, id }: { inbox: Inbox; station: string; id: string }) {
  const link = useStation(station);
  const sources = inbox.sources.value.filter((source) => source.link === link);
  const item = inbox.items.value.find((each) => each.link === link && each.id === id);
  const others = inbox.items.value.length - (item ? 1 : 0);
  if (link === null) return <p class="loading">Loading…</p>;
  const isKnown = sources.every((s) => s.data || s.error) && sources.some((s) => s.data);
  return (
    <div class="inbox">
      <Troubles sources={sources} />
      {item ? <Card item={item} keys /> : isKnown && <Fate link={link} id={id} />}
      {!sources.length && (
        <Empty title={`No link leads to ${asText(station)}`} icon={SearchX}>
          <a href="#/links">Links</a> lists the stations that this App reaches.
        </Empty>
      )}
      <p>
        <a href="#/inbox">
          {others ? `See ${plural(others, "other")} in the inbox` : "See the inbox"}
        </a>
      </p>
    </div>
  );
}
