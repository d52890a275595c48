// What a new conversation would be told for a call or a task. No call is made.

import { request } from "./address.js";
import { badge, drawn, element, prose } from "./dom.js";
import { why } from "./entry.js";
import { size } from "./format.js";

/**
 * @typedef {import("./servers.js").Tool} Tool
 * @typedef {import("./entry.js").Told} Told
 */

/**
 * A way to describe a call. `asCase` gives what was typed as JSON, or nothing while that is too little.
 * @typedef {{name: string, node: HTMLElement, asCase: () => string}} Form
 */

const UNDERSTOOD = { commands: "Commands", reads: "Reads", writes: "Writes", deletes: "Deletes", adds: "Adds", branches: "Branch", notes: "Note" };
const MOST_SHOWN = 20;
/** @type {Record<string, string>} */
const VERDICTS = { brief: "The call runs.", hold: "The call is held until the agent has read the rule.", ask: "A person is asked before the call runs.", deny: "The call is denied." };

/** @returns {import("./dom.js").View} */
export function playground() {
  const { form: anyTool, offer } = toolForm();
  const forms = [shellForm(), editForm(), taskForm(), anyTool];
  const radios = forms.map((_, place) => element("input", { type: "radio", name: "form", ...(place === 0 && { checked: "" }) }));
  const choice = element("div.choice", { role: "radiogroup", "aria-label": "What to try" }, forms.map(({ name }, place) => element("label", {}, radios[place], name)));
  const answer = element("section", { "aria-live": "polite" });
  const drawAnswer = drawn(answer, answered);
  let latest = 0;

  async function explain() {
    const own = ++latest;
    forms.forEach((form, place) => (form.node.hidden = !radios[place].checked));
    const ask = async () => {
      const typed = forms.find((form) => !form.node.hidden)?.asCase();
      return typed ? { ...(await request("explain", {}, typed)), isTask: typed.startsWith('{"task"') } : {};
    };
    const data = await ask().catch((error) => ({ mistake: error.message }));
    if (own === latest) drawAnswer(data);
  }
  const node = element("section.form", {}, choice, forms.map((form) => form.node));
  node.addEventListener("input", explain);

  async function load() {
    /** @type {[{servers: import("./servers.js").Server[]}, void]} */
    const [{ servers }] = await Promise.all([request("servers"), explain()]);
    return () => offer(servers.flatMap((server) => server.tools.map((own) => ({ ...own, name: server.name ? `${server.name}/${own.name}` : own.name }))));
  }
  return { node: element("div.split.even", {}, node, answer), load };
}

/** @type {(tag: string, label: string, attributes: Record<string, string | number>) => [HTMLElement, HTMLInputElement]} */
function field(tag, label, attributes) {
  const input = element(tag, { autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });
  return [element("label", { for: attributes.id }, label), input];
}

/** @returns {Form} */
function shellForm() {
  const [label, line] = field("textarea", "Command", { id: "line", rows: 4, placeholder: "git push --force origin main" });
  return { name: "Shell line", node: element("div", {}, label, line), asCase: () => line.value.trim() && JSON.stringify({ tool: "native/shell", arguments: { command: line.value } }) };
}

/** @returns {Form} */
function editForm() {
  const [pathLabel, path] = field("input", "Path", { id: "path", placeholder: "src/main.rs" });
  const [textLabel, text] = field("textarea", "New text", { id: "text", rows: 8 });
  const asCase = () => path.value.trim() && JSON.stringify({ tool: "native/edit", arguments: { file_path: path.value, content: text.value } });
  return { name: "File edit", node: element("div", {}, pathLabel, path, textLabel, text), asCase };
}

/** @returns {Form} */
function taskForm() {
  const [label, task] = field("textarea", "What the agent is to do", { id: "task", rows: 4, placeholder: "Add an email column to the users table" });
  return { name: "Task", node: element("div", {}, label, task), asCase: () => task.value.trim() && JSON.stringify({ task: task.value }) };
}

/** @returns {{form: Form, offer: (tools: Tool[]) => void}} */
function toolForm() {
  const [toolLabel, tool] = field("input", "Tool's name", { id: "tool", list: "tools", placeholder: "server/tool" });
  const [typedLabel, typed] = field("textarea", "Arguments, as JSON", { id: "arguments", rows: 8 });
  const [options, description] = [element("datalist", { id: "tools" }), element("p.faint")];
  const drawOptions = drawn(options, (/** @type {Tool[]} */ all) => all.map(({ name }) => element("option", { value: name })));
  /** @type {Tool[]} */
  let tools = [];
  let suggested = (typed.value = "{}");
  tool.addEventListener("input", () => {
    const known = tools.find(({ name }) => name === tool.value);
    description.textContent = known?.description ?? "";
    // What someone has typed stays.
    if (known && typed.value === suggested) {
      typed.value = suggested = JSON.stringify(Object.fromEntries(known.arguments.map((name) => [name, ""])), null, 2);
    }
  });
  function asCase() {
    if (!tool.value.trim()) return "";
    try {
      JSON.parse(typed.value);
    } catch (error) {
      throw new Error(`The arguments are not JSON: ${error instanceof Error ? error.message : error}`, { cause: error });
    }
    // They are sent as typed, so that numbers keep their spelling.
    return `{"tool": ${JSON.stringify(tool.value.trim())}, "arguments": ${typed.value}}`;
  }
  const node = element("div", {}, toolLabel, tool, options, description, typedLabel, typed);
  return { form: { name: "Any tool", node, asCase }, offer: (all) => drawOptions((tools = all)) };
}

/**
 * @typedef {{action: string, full: Told[], index: Told[], briefing: string} & Record<string, any>} Explanation as from `explain --json`
 * @param {{mistake?: string, isTask: boolean, budget: number, observed: Told[], silenced_by: string | null, explanation?: Explanation}} data
 */
function answered({ mistake, isTask, budget, observed, silenced_by, explanation }) {
  if (mistake) return [element("p.mistake", {}, mistake)];
  if (!explanation) return [element("p.empty", {}, "Type something to see what a new conversation would be told of it. Nothing is run.")];
  const { action, full, index, briefing } = explanation;
  const rules = [...full.map((rule) => ({ ...rule, in_full: true })), ...index, ...observed];
  const understood = Object.entries(UNDERSTOOD).flatMap(([key, title]) => {
    /** @type {string[]} */
    const items = explanation[key] ?? [];
    const more = items.length > MOST_SHOWN && element("dd.faint", {}, `and ${items.length - MOST_SHOWN} more`);
    return items.length > 0 ? [element("dt", {}, title), ...items.slice(0, MOST_SHOWN).map((item) => element("dd", {}, element("code", {}, item))), more] : [];
  });
  return [
    !isTask && element("div.line", {}, element("h2", {}, VERDICTS[action]), action !== "brief" && badge(action)),
    silenced_by && element("p.caution", {}, prose(`No briefing is sent while ${silenced_by}.`)),
    element("dl", {}, understood),
    rules.length > 0 ? why(rules) : !silenced_by && element("p", {}, "No rule applies."),
    action === "hold" && element("p.faint", {}, "Rules other than holds come once the call is released."),
    briefing && element("h2", {}, `What the agent is told: ${size(new Blob([briefing]).size)} of ${size(budget)}`),
    briefing && element("pre.told", {}, briefing),
  ];
}
