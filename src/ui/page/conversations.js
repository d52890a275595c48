// The project's calls, the latest first, beside the conversations that they belong to.

import { address, request } from "./address.js";
import { drawn, drawnByItem, element, filters, link, pager, prose } from "./dom.js";
import { step, whose } from "./entry.js";
import { count, size, time } from "./format.js";

/**
 * @typedef {import("./address.js").Settings} Settings
 * @typedef {import("./dom.js").Project} Project
 * @typedef {import("./entry.js").Entry} Entry
 * @typedef {{id: string, client: string, caller: string, last_ms: number, calls: number, stopped: number, bytes: number}} Conversation
 */

const PART = "conversations";
const KINDS = { "": "Every call", stops: "Every stop", deny: "Denied", ask: "Asked about", hold: "Held", briefing: "Briefed", observed: "Observed" };

/** @returns {import("./dom.js").View} */
export function conversations() {
  const [list, heading, timeline, ending] = [element("nav.list", { "aria-label": "Conversations" }), element("div.line"), element("ol.timeline"), element("div")];
  const bar = filters(PART, "Search commands, files and rules", [{ name: "kind", label: "Which calls", options: KINDS }], ["before", "entry"]);
  const [drawList, drawHeading, drawTimeline, drawEnding] = [drawn(list, listed), drawn(heading, titled), drawnByItem(timeline, step), drawn(ending, ended)];

  // On a phone the calls come first, and the list is folded away.
  const side = element("details.side", {}, element("summary", {}, "Choose a conversation"), list);
  const isWide = matchMedia("(min-width: 761px)");
  const fold = () => (side.open = isWide.matches);
  isWide.addEventListener("change", fold);
  list.addEventListener("click", (/** @type {Event} */ event) => event.target instanceof Element && event.target.closest(".list > a") && fold());
  fold();

  /** @type {Promise<unknown> | null} */
  let listing = null;
  /** @type {Settings} */
  let shown = {};
  /** @type {import("./dom.js").View["load"]} */
  async function load(settings, project) {
    /** @type {{entries: Entry[], has_older: boolean}} */
    const { entries, has_older } = await request("calls", settings);
    return () => {
      shown = settings;
      bar.show(settings);
      drawHeading(settings);
      drawTimeline(entries.map((entry) => ({ entry, isAlone: Boolean(settings.entry), namesClient: !settings.conversation })));
      drawEnding({ settings, project, isEmpty: entries.length === 0, before: has_older ? entries.at(-1)?.id : undefined });
      // Counting a large journal takes a moment the first time, and the calls do not wait for it.
      listing ??= request(PART, { page: settings.page ?? "" })
        .then((data) => drawList({ ...data, settings: shown }), (error) => drawList({ mistake: error.message, conversations: [], total: 0, pages: 0, settings }))
        .finally(() => (listing = null));
    };
  }
  return { node: element("div.split", {}, side, element("section", {}, heading, bar.node, timeline, ending)), load };
}

/** @param {{conversations: Conversation[], total: number, pages: number, settings: Settings, mistake?: string}} data */
function listed({ conversations: all, total, pages, settings, mistake }) {
  if (mistake) return [element("p.mistake", {}, mistake)];
  /** @type {(id: string, ...children: Element[]) => Element} */
  const item = (id, ...children) => {
    const href = address(PART, { ...settings, conversation: id, before: "", entry: "" });
    return element("a", { href, "data-key": id || "all", "aria-current": String(id === (settings.conversation ?? "")) }, children);
  };
  const one = (/** @type {Conversation} */ own) =>
    item(
      own.id,
      element("span.line", {}, element("strong", {}, whose(own)), time(own.last_ms)),
      element("span.faint", {}, `${count(own.calls, "call")}, ${size(own.bytes)} of rules${own.stopped ? `, ${own.stopped} stopped` : ""}`),
    );
  const everything = item("", element("span.line", {}, element("strong", {}, "All conversations"), element("span.faint.end", {}, total.toLocaleString("en"))));
  return [everything, ...all.filter((own) => own.id).map(one), pager(PART, settings, pages)];
}

/** @param {Settings} settings */
function titled(settings) {
  const { entry, conversation, rule } = settings;
  if (entry) return [element("h2", {}, `Call ${entry}`), link(address(PART), "Show all calls")];
  return [
    element("h2", {}, conversation ? `Conversation ${conversation.slice(0, 8)}` : "All conversations", rule && `: calls that brought ${rule}`),
    rule && link(address(PART, { ...settings, rule: "", before: "" }), "Show other calls too"),
  ];
}

/** @param {{settings: Settings, project: Project, isEmpty: boolean, before?: number}} data */
function ended({ settings, project, isEmpty, before }) {
  if (isEmpty && Object.keys(settings).length === 0) return firstSteps(project);
  const missing = settings.entry ? "This project's journal does not have that call, or no longer does." : "No call matches.";
  const to = (/** @type {number | undefined} */ id, /** @type {string} */ text) => element("a", { href: address(PART, { ...settings, before: id }), "data-key": text }, text);
  return [isEmpty && element("p.empty", {}, missing), element("p.pager", {}, settings.before && to(undefined, "Latest calls"), before && to(before, "Older calls"))];
}

/** @param {Project} project */
function firstSteps({ root, has_rules }) {
  const steps = [
    !has_rules && prose("Write a rule: a Markdown file in `.briefgate/rules`."),
    prose("Run `briefgate init`, so that your agents' calls pass through briefgate. `briefgate doctor` checks that they do."),
    ["Start an agent in that folder. Its calls appear here as it makes them."],
    ["Until then, try a command in the ", link(address("playground"), "playground"), "."],
  ];
  return [element("p.empty", {}, `No calls have been recorded in ${root}.`), element("ol.steps", {}, steps.map((own) => own && element("li", {}, own)))];
}
