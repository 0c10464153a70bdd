/** The module `waystation/parts`: what the built-in bundles share. It may change in any release. */

export { address } from "../kit/activation";
export { asProblem, describe } from "../kit/problem";
export { absenceOf } from "./absence";
export { type Sender, senderOf, whoIs } from "./actors";
export { ApprovalCard, deedOf } from "./approval";
export { type Bundle, failures } from "./bundles";
export { Code, CopyButton, highlight } from "./code";
export { Dialog } from "./dialog";
export { Counts, Diff, FileDiff, type LineComments, Path, totals } from "./diff";
export { useDraft } from "./draft";
export { takeFocus } from "./focus";
export * from "./format";
export { KeyHint, Keys, useCommands } from "./keys";
export * from "./layout";
export { Markdown } from "./markdown";
export { fileBetween, type Line } from "./patch";
export { QuestionCard } from "./question";
export { useSettled } from "./settled";
export { Stamp } from "./stamp";
export * from "./stations";
export { useStops } from "./stops";
export * from "./text";
