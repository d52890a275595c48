// The rules, what each has done and cost, and the mistakes in their files. One can be opened and read.

import { address, request } from "./address.js";
import { badge, drawn, element, filters, link, pager, prose } from "./dom.js";
import { count, size, time } from "./format.js";

/**
 * @typedef {{briefed: number, named: number, stopped: number, observed: number, bytes: number, last_ms: number}} Use
 * @typedef {{name: string, source: string, description: string, action: string, is_always: boolean, is_observed: boolean, size: number, use: Use}} Rule
 * @typedef {Rule & {text: string, is_cut: boolean, keys: [string, string[]][], conditions: [string, string][], keywords: string[]}} WholeRule
 * @typedef {{source: string, line: number, severity: string, message: string, help: string}} Problem
 */

const MENUS = /** @type {Parameters<typeof filters>[2]} */ ([
  { name: "only", label: "Which rules", options: { "": "Every rule", stops: "Stops", observed: "Observed", unused: "Never came up" } },
  { name: "order", label: "Order", options: { "": "Latest first", bytes: "Costliest first", name: "By name" } },
]);

/** @returns {import("./dom.js").View} */
export function rules() {
  const [mistakes, table, opened] = [element("section"), element("div"), element("article")];
  const bar = filters("rules", "Search the rules", MENUS, ["page"]);
  const list = element("div", {}, mistakes, bar.node, table);
  const [drawMistakes, drawTable, drawOpened] = [drawn(mistakes, problems), drawn(table, listed), drawn(opened, whole)];

  /** @type {import("./dom.js").View["load"]} */
  async function load(settings) {
    const data = await request(settings.name ? "rule" : "rules", settings);
    return () => {
      [list.hidden, opened.hidden] = [Boolean(settings.name), !settings.name];
      if (settings.name) return drawOpened({ name: settings.name, rule: data });
      bar.show(settings);
      drawMistakes({ all: data.problems, total: data.problem_count });
      drawTable({ ...data, settings });
    };
  }
  return { node: element("div", {}, list, opened), load };
}

/** @param {{all: Problem[], total: number}} data */
function problems({ all, total }) {
  const item = (/** @type {Problem} */ own) =>
    element("li", {}, element("div.line", {}, badge(own.severity), element("code", {}, `${own.source}:${own.line}`)), element("div", {}, prose(own.message)), element("div.faint", {}, prose(own.help)));
  const hasErrors = all.some((own) => own.severity === "error");
  const summary = element("summary", { "data-key": "problems" }, `${count(total, "problem")} in the rules' files`);
  const more = total > all.length && element("p.faint", {}, prose("`briefgate check` shows them all."));
  return [total > 0 && element("details.problems", hasErrors ? { open: "" } : {}, summary, element("ul", {}, all.map(item)), more)];
}

/** @param {{rules: Rule[], found: number, total: number, pages: number, is_loading: boolean, settings: import("./address.js").Settings}} data */
function listed({ rules: all, found, total, pages, is_loading, settings }) {
  if (is_loading) return [element("p.empty", {}, "The rules are loading.")];
  if (total === 0) return [element("p.empty", {}, prose("This project has no rules. Each is a Markdown file in `.briefgate/rules`."))];
  if (found === 0) return [element("p.empty", {}, "No rule matches.")];
  const headings = ["Size", "Came up", "Sent in all", "Last"];
  const row = (/** @type {Rule} */ rule) => {
    const name = link(address("rules", { name: rule.name }), element("strong", {}, rule.name));
    const cells = [size(rule.size), times(rule) || "never", rule.use.bytes ? size(rule.use.bytes) : "", rule.use.last_ms ? time(rule.use.last_ms) : ""];
    return element(
      "tr",
      {},
      element("th", { scope: "row" }, element("div.line", {}, name, badges(rule)), element("div.faint", {}, prose(rule.description))),
      cells.map((cell, place) => element("td", { "data-label": headings[place] }, cell)),
    );
  };
  const head = [found < total ? `${found} of ${count(total, "rule")}` : count(total, "rule"), ...headings].map((own) => element("th", { scope: "col" }, own));
  return [element("table", {}, element("thead", {}, element("tr", {}, head)), element("tbody", {}, all.map(row))), pager("rules", settings, pages)];
}

/** @param {{name: string, rule: WholeRule | null}} data */
function whole({ name, rule }) {
  const ways = element("p.pager", {}, link(address("rules"), "All rules"), link(address("conversations", { rule: name }), "Calls that brought it"));
  if (!rule) return [element("h2", {}, name), element("p.empty", {}, "No rule has this name now."), ways];
  const history = rule.use.last_ms ? [`So far: ${times(rule)}; ${size(rule.use.bytes)} sent in all. It last came up at `, time(rule.use.last_ms), "."] : ["It has not come up in the calls that the journal has."];
  const keys = [...rule.keys.flatMap(([key, items]) => items.map((item) => [key, item])), ...rule.conditions, ...rule.keywords.map((word) => ["keywords", word])];
  return [
    element("div.line", {}, element("h2", {}, name), badges(rule), element("span.faint", {}, `${rule.source}, ${size(rule.size)}`)),
    element("p", {}, history),
    ways,
    element("dl", {}, keys.flatMap(([key, item], place) => [key !== keys[place - 1]?.[0] && element("dt", {}, key), element("dd", {}, element("code", {}, item))])),
    element("pre.told", {}, rule.text),
    rule.is_cut && element("p.faint", {}, "The rule goes on in its file."),
  ];
}

/** @param {Rule} rule */
const badges = ({ action, is_always, is_observed }) => [
  is_observed ? badge("observed", `would ${action}`) : action !== "brief" && badge(action),
  is_always && badge("always"),
];

/** @param {Rule} rule */
function times({ use, action }) {
  const counts = { stopped: use.stopped, briefed: use.briefed, named: use.named, [`would ${action}`]: use.observed };
  return Object.entries(counts).flatMap(([verb, number]) => (number ? `${verb} ${number.toLocaleString("en")}×` : [])).join(", ");
}
