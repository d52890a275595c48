// What the rules cost: stops for each day, and bytes for each rule and conversation.

import { address, request } from "./address.js";
import { drawn, element, link } from "./dom.js";
import { whose } from "./entry.js";
import { count, day, size, time } from "./format.js";

/**
 * @typedef {"deny" | "ask" | "hold" | "observed"} Kind
 * @typedef {[number, Record<Kind, number>]} Hour
 * @typedef {import("./conversations.js").Conversation} Conversation
 */

const DAYS = 30;
/** @type {[Kind, string][]} */
const KINDS = [["deny", "denied"], ["ask", "asked about"], ["hold", "held"], ["observed", "observed only"]];

/** @returns {import("./dom.js").View} */
export function costs() {
  const node = element("div");
  const draw = drawn(node, parts);
  const load = async () => {
    const data = await request("costs");
    return () => draw(data);
  };
  return { node, load };
}

/** @param {{bytes: number, median_bytes: number, conversation_count: number, conversations: Conversation[], rules: [string, number][], stops: Hour[]}} data */
function parts({ bytes, median_bytes, conversation_count, conversations, rules, stops }) {
  if (conversation_count === 0) return [element("p.empty", {}, "Nothing has been sent or stopped yet.")];
  const ofRules = rules.map(([name, own]) => ({ label: [link(address("rules", { name }), name)], bytes: own }));
  const ofConversations = conversations.map((own) => ({ label: [link(address("conversations", { conversation: own.id }), whose(own)), time(own.last_ms)], bytes: own.bytes }));
  return [
    element("p", {}, `briefgate has added ${size(bytes)} to ${count(conversation_count, "conversation")}. The median one got ${size(median_bytes)}, and pays for that on each later turn.`),
    plot(stops),
    element("div.pair", {}, bars("The costliest rules", ofRules), bars("The costliest conversations", ofConversations)),
  ];
}

/**
 * @param {string} title
 * @param {{label: Element[], bytes: number}[]} rows the largest first
 */
function bars(title, rows) {
  const row = (/** @type {typeof rows[0]} */ { label, bytes }) =>
    element("li", {}, element("div.line", {}, label, element("span.end", {}, size(bytes))), piece("briefing", "width", bytes / (rows[0].bytes || 1)));
  return element("section", {}, element("h2", {}, title), element("ol.bars", {}, rows.map(row)));
}

/** @param {Hour[]} hours */
function plot(hours) {
  const now = new Date();
  const days = Array.from({ length: DAYS }, (_, place) => {
    const date = new Date(now.getFullYear(), now.getMonth(), now.getDate() - (DAYS - 1 - place));
    const own = hours.filter(([start]) => new Date(start).toDateString() === date.toDateString());
    return { date, counts: KINDS.map(([kind]) => sum(own.map(([, stops]) => stops[kind]))) };
  });
  const most = Math.max(...days.map(({ counts }) => sum(counts)));
  const totals = KINDS.map((_, place) => sum(days.map(({ counts }) => counts[place])));
  const inWords = (/** @type {number[]} */ counts) => KINDS.map(([, verb], place) => `${counts[place].toLocaleString("en")} ${verb}`);
  const column = (/** @type {typeof days[0]} */ { date, counts }) =>
    element("div", { title: `${day(date)}: ${inWords(counts).join(", ")}` }, KINDS.map(([kind], place) => piece(kind, "height", counts[place] / (most || 1))));
  const legend = KINDS.map(([kind], place) => element("a", { href: address("conversations", { kind }), "data-kind": kind, "data-key": kind }, inWords(totals)[place]));
  return element(
    "section",
    {},
    element("div.line", {}, element("h2", {}, `Stops in the last ${DAYS} days`), most > 0 && element("span.faint.end", {}, `at most ${most.toLocaleString("en")} a day`)),
    element("div.plot", { role: "img", "aria-label": `Stops for each day. In all: ${inWords(totals).join(", ")}.` }, days.map(column)),
    element("div.line.faint", {}, day(days[0].date), element("span.end", {}, "today")),
    element("p.legend", {}, legend),
  );
}

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** @type {(kind: string, side: "width" | "height", share: number) => HTMLElement} */
function piece(kind, side, share) {
  const node = element("div.piece", { "data-kind": kind });
  node.style[side] = `${100 * share}%`;
  return node;
}
