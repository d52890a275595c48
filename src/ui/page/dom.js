// What all views are made with. A string only ever becomes a text node, so no rule, server or
// client can put markup on the page.

import { address, here } from "./address.js";

/**
 * @typedef {import("./address.js").Settings} Settings
 * @typedef {Node | string | number | false | null | undefined} Child
 * @typedef {{root: string, is_recording: boolean, is_gated: boolean, has_rules: boolean, config_mistake: string | null, rule_errors: number}} Project
 */

/**
 * A part of the page. `load` fetches what the address asks for, and gives the function that shows
 * it, which is not called if the address has changed meanwhile.
 * @typedef {{node: Element, load: (settings: Settings, project: Project) => Promise<() => void>}} View
 */

const TYPING_PAUSE_MS = 200;

/**
 * @param {string} name a tag, then its classes, with dots between
 * @param {Record<string, string | number>} attributes
 * @param {(Child | Child[])[]} children
 * @returns {any}
 */
export function element(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, String(value));
  for (const child of children.flat()) {
    if (child || child === 0) node.append(child instanceof Node ? child : String(child));
  }
  return node;
}

/** @type {(href: string, ...children: Child[]) => HTMLElement} */
export const link = (href, ...children) => element("a", { href, "data-key": href }, children);

/**
 * A sentence in which what stands between backticks is code.
 * @param {string} text
 */
export const prose = (text) => text.split("`").map((piece, place) => (place % 2 ? element("code", {}, piece) : piece));

/** @type {(kind: string, text?: string) => HTMLElement} */
export const badge = (kind, text = kind.replace("_", " ")) => element("span.badge", { "data-kind": kind }, text);

/**
 * Fills `node` from the data that the returned function is given, but only when that has changed,
 * and keeps the keyboard's place.
 * @template Data
 * @param {Element} node
 * @param {(data: Data) => Child[]} draw
 * @returns {(data: Data) => void}
 */
export function drawn(node, draw) {
  let before = "";
  return (data) => {
    const now = JSON.stringify(data);
    if (now === before) return;
    before = now;
    const key = node.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
    const opened = new Set([...node.querySelectorAll("details[open] > summary")].map((own) => own.getAttribute("data-key")));
    node.replaceChildren(...element("div", {}, draw(data)).childNodes);
    for (const own of node.querySelectorAll("[data-key]")) {
      if (opened.has(own.getAttribute("data-key"))) own.parentElement?.setAttribute("open", "");
      if (own.getAttribute("data-key") === key && own instanceof HTMLElement) own.focus({ preventScroll: true });
    }
  };
}

/**
 * The same for a list. An item that has not changed is not touched, so text that someone has selected
 * in it stays selected while others arrive.
 * @template Item
 * @param {Element} node
 * @param {(item: Item) => Element} draw
 * @returns {(items: Item[]) => void}
 */
export function drawnByItem(node, draw) {
  /** @type {Map<string, Element>} */
  let before = new Map();
  return (items) => {
    const now = new Map(items.map((item) => [JSON.stringify(item), before.get(JSON.stringify(item)) ?? draw(item)]));
    for (const [key, child] of before) if (!now.has(key)) child.remove();
    [...now.values()].forEach((child, place) => node.children[place] === child || node.insertBefore(child, node.children[place] ?? null));
    before = now;
  };
}

/**
 * A search box and some menus, each of which is a setting in the address.
 * @param {string} part
 * @param {string} purpose what the box searches
 * @param {{name: string, label: string, options: Record<string, string>}[]} menus
 * @param {string[]} voided the settings that mean nothing once a filter has changed
 * @returns {{node: HTMLElement, show: (settings: Settings) => void}}
 */
export function filters(part, purpose, menus, voided) {
  const search = element("input", { type: "search", name: "search", "aria-label": purpose, placeholder: purpose, spellcheck: "false" });
  const option = (/** @type {string[]} */ [value, text]) => element("option", { value }, text);
  /** @type {HTMLInputElement[]} */
  const fields = [search, ...menus.map(({ name, label, options }) => element("select", { name, "aria-label": label }, Object.entries(options).map(option)))];
  const node = element("div.filters", { role: "search" }, fields);
  let timer = 0;
  const apply = () => {
    timer = 0;
    const changes = [...voided.map((name) => [name, ""]), ...fields.map(({ name, value }) => [name, value])];
    if (node.isConnected) location.replace(address(part, { ...here().settings, ...Object.fromEntries(changes) }));
  };
  node.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(apply, TYPING_PAUSE_MS);
  });
  /** @param {Settings} settings */
  const show = (settings) => {
    for (const field of timer ? [] : fields) {
      if (field.value !== (settings[field.name] ?? "")) field.value = settings[field.name] ?? "";
    }
  };
  return { node, show };
}

/**
 * @param {string} part
 * @param {Settings} settings
 * @param {number} pages
 */
export function pager(part, settings, pages) {
  const page = Number(settings.page) || 0;
  const to = (/** @type {number} */ other, /** @type {string} */ text) => element("a", { href: address(part, { ...settings, page: other }), "data-key": text }, text);
  return (
    (pages > 1 || page > 0) &&
    element("p.pager", {}, page > 0 && to(Math.max(Math.min(page, pages) - 1, 0), "Previous"), element("span.faint", {}, `Page ${page + 1} of ${pages}`), page + 1 < pages && to(page + 1, "Next"))
  );
}
