/** An actor is on record as `user:NAME/ENTRANCE#TOKEN`, `worker:ID/ENTRANCE`, or a plain word. */

export interface Sender {
  who: string;
  isAgent: boolean;
  entrance: string;
  token: string;
}

const ACTOR = /^(user|worker):([^/]*)(?:\/([^#]*))?(?:#(.*))?$/;
const ENTRANCES = new Map([
  ["python", "Python"],
  ["link", "a link"],
  ["socket", "the socket"],
]);

export function senderOf(actor: string): Sender {
  const [, kind, name = actor, entrance = "", token = ""] = ACTOR.exec(actor) ?? [];
  return {
    who: kind === "worker" ? "An agent" : name,
    isAgent: kind === "worker",
    entrance: ENTRANCES.get(entrance) ?? entrance.toUpperCase(),
    token,
  };
}

/** For the end of a sentence. A worker's id tells a reader nothing, and the fact has it. */
export function whoIs(actor: string): string {
  const { who, isAgent, entrance, token } = senderOf(actor);
  const how = [entrance && `through ${entrance}`, token && `as ${token}`].filter(Boolean).join(" ");
  if (isAgent) return entrance ? `an agent (${how})` : "a program that the station runs";
  return how ? `${who} (${how})` : who;
}
