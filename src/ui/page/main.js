// Shows the view that the address names, and keeps it up to date.

import { address, here, request } from "./address.js";
import { conversations } from "./conversations.js";
import { costs } from "./costs.js";
import { drawn, element, link, prose } from "./dom.js";
import { count } from "./format.js";
import { playground } from "./playground.js";
import { rules } from "./rules.js";
import { servers } from "./servers.js";

/** A search that has to read the whole journal is repeated less often, so that it does not keep a core busy. */
const [SHORTEST_REST_MS, LONGEST_REST_MS, REST_PER_LOAD] = [1000, 10_000, 10];
const views = new Map(Object.entries({ conversations, rules, costs, playground, servers }).map(([name, make]) => [name, make()]));
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const drawTrouble = drawn(/** @type {HTMLElement} */ (document.querySelector("#trouble")), troubles);
let [latest, timer] = [0, 0];

async function show() {
  const [own, began, { part, settings }] = [++latest, performance.now(), here()];
  const name = views.has(part) ? part : "conversations";
  const view = /** @type {import("./dom.js").View} */ (views.get(name));
  clearTimeout(timer);
  if (main.firstChild !== view.node) main.replaceChildren(view.node);
  for (const tab of document.querySelectorAll("header a")) {
    tab.setAttribute("aria-current", tab.getAttribute("href") === address(name) ? "page" : "false");
  }
  try {
    const project = await request("project");
    const draw = await view.load(settings, project);
    if (own !== latest) return;
    draw();
    drawTrouble({ project });
  } catch (error) {
    if (own !== latest) return;
    drawTrouble({ failure: error instanceof Error ? error.message : String(error) });
  }
  const rest = Math.min(Math.max((performance.now() - began) * REST_PER_LOAD, SHORTEST_REST_MS), LONGEST_REST_MS);
  timer = setTimeout(() => document.hidden || show(), rest);
}

/** @param {{project?: import("./dom.js").Project, failure?: string}} data */
function troubles({ project, failure = "" }) {
  if (!project) return [element("p.mistake", {}, prose(failure))];
  const { config_mistake, rule_errors, is_gated, is_recording } = project;
  return [
    config_mistake && element("div.mistake", {}, "The config has a mistake, so this page goes by the one before.", element("pre", {}, config_mistake)),
    rule_errors > 0 && element("p.mistake", {}, "The rules' files have ", link(address("rules"), count(rule_errors, "error")), "."),
    !is_gated && element("p.caution", {}, prose("`[gate] enabled` is false, so no rule is sent and no call is stopped.")),
    !is_recording && element("p.caution", {}, prose("`[journal] enabled` is false, so new calls are not recorded.")),
  ];
}

addEventListener("hashchange", () => {
  scrollTo(0, 0);
  show();
});
document.addEventListener("visibilitychange", () => document.hidden || show());
show();
