import { MessageCircleQuestion } from "lucide-preact";
import { useState } from "preact/hooks";
import type { questions } from "waystation/contracts";
import { useApp } from "../kit/hooks";
import { AskFoot, AskHead, useAnswer } from "./ask";
import { useDraft } from "./draft";
import { asText } from "./text";

interface Entry {
  chosen: string[];
  /** The user's own words. */
  own: string;
}
type Entries = Record<string, Entry>;

const YES_OR_NO = [
  { value: "yes", label: "Yes", description: "" },
  { value: "no", label: "No", description: "" },
];

function defaultOf({ default: value, options }: questions.Field): Entry {
  if (typeof value === "boolean") return { chosen: [value ? "yes" : "no"], own: "" };
  const parts = [value ?? []].flat().map(String);
  const chosen = parts.filter((part) => options.some((option) => option.value === part));
  return { chosen, own: parts.filter((part) => !chosen.includes(part)).join(", ") };
}

/** The station reads text as the field's type, and takes the default for a blank one. */
function answerTo(field: questions.Field, { chosen, own }: Entry): string | string[] {
  if (field.type !== "array" || !field.options.length) return own || (chosen[0] ?? "");
  return own ? [...chosen, own] : chosen;
}

interface FieldProps {
  group: string;
  field: questions.Field;
  /** The question has said it already. */
  untitled: boolean;
  entry: Entry;
  set(entry: Entry): void;
}

function Field({ group, field, untitled, entry, set }: FieldProps) {
  const { chosen, own } = entry;
  const options = field.type === "boolean" ? YES_OR_NO : field.options;
  const several = field.type === "array";
  const isNumber = field.type === "integer" || field.type === "number";
  const title = asText(field.title || field.id);
  const lacks = field.required && !answerTo(field, entry).length;
  const blank = defaultOf(field).own || (several ? "With commas between" : "");
  const choose = (value: string, on: boolean) =>
    several
      ? set({ own, chosen: on ? [...chosen, value] : chosen.filter((each) => each !== value) })
      : set({ own: "", chosen: [value] });
  return (
    <fieldset class="ask-field">
      <legend class={untitled ? "offscreen" : undefined}>
        {title} {!field.required && <span class="muted">(optional)</span>}
      </legend>
      {options.map(({ value, label, description }) => (
        <label key={value} class="ask-option">
          <input
            type={several ? "checkbox" : "radio"}
            name={group}
            required={lacks}
            checked={chosen.includes(value)}
            onChange={(event) => choose(value, event.currentTarget.checked)}
          />
          <span>
            {asText(label)} {description && <span class="muted small">{asText(description)}</span>}
          </span>
        </label>
      ))}
      {(field.other || !options.length) && (
        <input
          {...(field.secret
            ? { type: "password" }
            : isNumber
              ? { type: "number" }
              : { type: "text" })}
          step={field.type === "number" ? "any" : undefined}
          autocomplete="off"
          aria-label={options.length ? `${title}: something else` : title}
          placeholder={options.length ? "Something else…" : blank}
          required={lacks}
          value={own}
          onInput={(event) =>
            set({ chosen: several ? chosen : [], own: event.currentTarget.value })
          }
        />
      )}
      {field.secret && <p class="muted small">It goes to the agent, and is not recorded.</p>}
    </fieldset>
  );
}

interface Props {
  link: string;
  question: questions.Question;
}

/** Its bundle needs `call:questions.answer` and `call:sessions.list`. */
export function QuestionCard(props: Props) {
  return <Card key={`${props.link} ${props.question.id}`} {...props} />;
}

function Card({ link, question }: Props) {
  const app = useApp();
  const { id, fields } = question;
  const answer = useAnswer(link, id);
  const [draft, setDraft] = useDraft(`answer.${id}`);
  // A secret is never stored.
  const [secrets, setSecrets] = useState<Entries>({});
  const drafted: Entries = JSON.parse(draft || "{}");
  const entries = new Map(Object.entries({ ...drafted, ...secrets }));
  const entryOf = (field: questions.Field) => entries.get(field.id) ?? defaultOf(field);
  const keep = (field: questions.Field, entry: Entry) =>
    field.secret
      ? setSecrets({ ...secrets, [field.id]: entry })
      : setDraft(JSON.stringify({ ...drafted, [field.id]: entry }));

  const send = (given: Omit<questions.Answer, "id">) =>
    answer.send(async () => {
      await app.call(link, "questions.answer", { id, ...given });
      setDraft("");
      setSecrets({});
      return given.decline ? "Declined." : "Answered.";
    });
  const submit = (event: Event) => {
    event.preventDefault();
    const given = fields.map((field) => [field.id, answerTo(field, entryOf(field))]);
    send({ values: Object.fromEntries(given) });
  };
  return (
    <article class="ask" aria-label={`Question ${id}`}>
      <AskHead link={link} asked={question} icon={MessageCircleQuestion} deed="asks" />
      <p class="ask-message">{asText(question.message)}</p>
      <form onSubmit={submit}>
        <fieldset class="ask-fields" disabled={app.role.value === "observer"}>
          {fields.map((field) => (
            <Field
              key={field.id}
              group={field.id}
              field={field}
              untitled={field.title === question.message}
              entry={entryOf(field)}
              set={(entry) => keep(field, entry)}
            />
          ))}
          <AskFoot answer={answer}>
            <button type="submit" class="primary" aria-disabled={answer.waits}>
              {fields.length ? "Answer" : "Agree"}
            </button>
            <button
              type="button"
              aria-disabled={answer.waits}
              onClick={() => send({ decline: true })}
            >
              Decline
            </button>
          </AskFoot>
        </fieldset>
      </form>
    </article>
  );
}
