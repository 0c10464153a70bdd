/** What the cards of approvals and questions have in common. */

import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { address } from "../kit/activation";
import { useAction, useApp, useQuery } from "../kit/hooks";
import { asProblem } from "../kit/problem";
import type { Icon } from "../kit/types";
import "./ask.css";
import { useSettled } from "./settled";
import { StationTag } from "./stations";
import { Ago, asText, Prose } from "./text";

interface HeadProps {
  link: string;
  asked: { session: string; since: number };
  icon: Icon;
  /** What the agent does, such as "asks". */
  deed: string;
}

export function AskHead({ link, asked, icon: Sign, deed }: HeadProps) {
  const { data, error } = useQuery(link, "sessions.list", { session: asked.session });
  const session = data?.[0];
  // As for a remote run that was typed at a terminal.
  const hasNone = error?.code === "not_found";
  return (
    <div class="ask-head">
      <Sign size={16} aria-hidden />
      <strong>
        {asText(session?.agent ?? (hasNone ? "A program" : "An agent"))} {deed}
      </strong>
      {hasNone ? (
        <span class="clip">Outside any session</span>
      ) : (
        <a class="clip" href={address("sessions", link, asked.session)}>
          {asText(session?.title || `Session ${asked.session}`)}
        </a>
      )}
      <StationTag link={link} />
      <Ago time={asked.since} />
    </div>
  );
}

/** Sends one answer, and only one that the user can have meant for this card. */
export function useAnswer(link: string, subject: string) {
  const app = useApp();
  const action = useAction();
  const buttons = useRef<HTMLDivElement>(null);
  const settled = useSettled(buttons, subject);
  const [ending, setEnding] = useState("");
  const isAway = app.links.value.find(({ name }) => name === link)?.available === false;
  const hindrance =
    ending ||
    (app.role.value === "observer" && "An observer can see this, but not answer it.") ||
    (isAway && `The station ${link} is away. This can be answered once it is back.`);

  /** `work` says how it ended. */
  function send(work: () => Promise<string>): void {
    if (!settled.look()) {
      app.toast("That card has only just come there. Look at it, and answer again.");
      return;
    }
    action.run(async () => {
      try {
        setEnding(await work());
      } catch (thrown) {
        const { code, message } = asProblem(thrown);
        if (code !== "conflict" || !message.includes("was already")) throw thrown;
        setEnding(message);
        app.toast(`Another answer came first. ${message}`);
      }
    });
  }
  return { buttons, send, hindrance, waits: !settled.still || action.busy };
}

export function AskFoot(props: {
  answer: ReturnType<typeof useAnswer>;
  children: ComponentChildren;
}) {
  const { hindrance, buttons } = props.answer;
  return hindrance ? (
    <p class="muted small" role="status">
      <Prose text={hindrance} />
    </p>
  ) : (
    <div class="ask-buttons" ref={buttons}>
      {props.children}
    </div>
  );
}
