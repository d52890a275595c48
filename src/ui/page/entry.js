// One call: what it was, what came of it, and why.

import { address } from "./address.js";
import { badge, element, link, prose } from "./dom.js";
import { duration, size, time } from "./format.js";

/**
 * @typedef {{name: string, source: string, in_full: boolean, reasons: string[], observed?: string}} Told
 * @typedef {object} Entry a line of `briefgate log --json`
 * @property {number} id
 * @property {number} time_ms
 * @property {number} duration_us
 * @property {string} client
 * @property {string} caller
 * @property {string} conversation
 * @property {string} tool
 * @property {string} subject
 * @property {string} kind
 * @property {string} outcome
 * @property {string | null} answer
 * @property {string} text
 * @property {number} bytes
 * @property {Told[]} rules
 */

/** @type {Record<string, string>} */
const OTHER_TOOLS = { prompt: "the user's prompt", finish: "the end of a turn" };

/** @param {{entry: Entry, isAlone: boolean, namesClient: boolean}} item */
export function step({ entry, isAlone, namesClient }) {
  const isUsual = ["ok", "passed", "stopped"].includes(entry.outcome) || (entry.kind === "ask" && !entry.answer);
  const observed = new Set(entry.rules.flatMap((rule) => rule.observed ?? []));
  const figures = [entry.bytes && size(entry.bytes), entry.duration_us && duration(entry.duration_us)].filter(Boolean).join(" · ");
  const line = [
    element("a.when", { href: address("conversations", { entry: entry.id }), title: "The address of this call" }, time(entry.time_ms)),
    Object.hasOwn(OTHER_TOOLS, entry.tool) ? element("span.faint", {}, OTHER_TOOLS[entry.tool]) : element("code.faint", {}, entry.tool),
    entry.kind !== "call" && badge(entry.kind),
    entry.answer && badge(entry.answer),
    ...[...observed].map((action) => badge("observed", `would ${action}`)),
    !isUsual && badge(entry.outcome),
    element("span.faint.end", {}, figures, namesClient && [figures && " · ", link(address("conversations", { conversation: entry.conversation }), whose(entry))]),
  ];
  const summary = element("summary", {}, "What the agent was told");
  return element(
    "li",
    { "data-kind": entry.kind },
    element("div.line", {}, line),
    entry.subject && element("div.subject", {}, element("code", {}, entry.subject)),
    entry.kind === "ask" && element("p.ending", {}, endOfAsk(entry)),
    entry.rules.length > 0 && why(entry.rules),
    entry.text && element("details", isAlone ? { open: "" } : {}, summary, element("pre.told", {}, entry.text)),
  );
}

/** @param {{caller: string, client: string}} own */
export const whose = ({ caller, client }) => [caller, client].filter(Boolean).join(", ") || "a client";

/** @param {Entry} entry */
function endOfAsk({ answer, outcome }) {
  if (answer === "approved") return "A person was asked, and agreed.";
  if (answer === "declined") return "A person was asked, and did not agree. The call did not run.";
  if (outcome === "stopped") return "The call did not run. What the agent was told says why.";
  if (outcome === "input_required") return "A person was asked. Their answer comes with the next call of this tool.";
  if (outcome === "passed") return "The client was left to ask a person, and has not said that the call ran.";
  return "The call ended before anyone answered.";
}

/** @param {Told[]} rules */
export function why(rules) {
  const remark = (/** @type {Told} */ rule) => (rule.observed ? `, observed: it would ${rule.observed}` : rule.in_full ? "" : ", only named");
  const item = (/** @type {Told} */ rule) =>
    element(
      "li",
      {},
      link(address("rules", { name: rule.name }), element("strong", {}, rule.name)),
      element("span.faint", {}, ` ${rule.source}${remark(rule)}`),
      rule.reasons.map((reason) => element("div.reason", {}, prose(reason))),
    );
  return element("ul.why", {}, rules.map(item));
}
