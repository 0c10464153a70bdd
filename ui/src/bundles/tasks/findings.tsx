/** What reviewers have said of a task, and how its rivals compare. */

import { useQuery } from "waystation";
import { address, asText, Badge, Counts, plural, Section, totals, whoIs } from "waystation/parts";
import { Remark } from "./comments";
import { spending } from "./receipt";
import { CHANGES, standing, type Task } from "./standing";

interface Props {
  link: string;
  task: Task;
}

export function Reviews({ link, task }: Props) {
  if (!task.reviews.length) return null;
  return (
    <Section title="Reviews">
      <ul class="list task-reviews">
        {task.reviews.map(({ by, approved, change, session, summary, comments }, index) => (
          <li key={index}>
            <div class="row">
              <Badge
                word={approved ? "accepted" : "sent back"}
                tone={approved ? "good" : "warning"}
              />
              <span class="grow clip">
                {session ? (
                  <a href={address("sessions", link, session)}>{asText(by)}</a>
                ) : (
                  asText(whoIs(by))
                )}
              </span>
              {change !== task.change && <span class="muted small">an earlier change</span>}
            </div>
            {summary && <p>{asText(summary)}</p>}
            {comments.map((comment, number) => (
              <Remark key={number} comment={comment} />
            ))}
          </li>
        ))}
      </ul>
    </Section>
  );
}

function Rival({ link, id, isThis }: { link: string; id: string; isThis: boolean }) {
  const rival = useQuery(link, "tasks.show", { task: id }, CHANGES).data;
  if (!rival) return null;
  const agent = asText(rival.agent);
  const effort = [plural(rival.attempts, "attempt"), spending(rival)].filter(Boolean).join(", ");
  return (
    <li class="wrap">
      {isThis ? <strong>{agent}</strong> : <a href={address("tasks", link, id)}>{agent}</a>}
      <span class="grow clip muted small">{effort}</span>
      <Counts {...totals(rival.files)} />
      <Badge {...standing(rival)} />
    </li>
  );
}

export function Rivals({ link, task }: Props) {
  if (!task.rivals.length) return null;
  return (
    <Section title="Rivals">
      <ul class="list">
        {[task.task, ...task.rivals].sort().map((id) => (
          <Rival key={id} link={link} id={id} isThis={id === task.task} />
        ))}
      </ul>
    </Section>
  );
}
