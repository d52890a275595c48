// Each server as a gateway last saw it.

import { address, request } from "./address.js";
import { badge, drawn, element, link, prose } from "./dom.js";
import { count, duration, time } from "./format.js";

/**
 * @typedef {{name: string, description: string, arguments: string[]}} Tool
 * @typedef {{calls: number, failures: number, tool_errors: number, total_us: number}} Use
 * @typedef {{name: string, seen_ms: number | null, revision: string | null, failure: string | null, mistake: string | null, use: Use, tools: Tool[]}} Server
 */

/** @returns {import("./dom.js").View} */
export function servers() {
  const node = element("div");
  const draw = drawn(node, (/** @type {Server[]} */ all) => [
    all.length === 0
      ? element("p.empty", {}, "This project's config has no servers. The hooks need none.")
      : element("p.faint", {}, prose("As a gateway last saw them. `briefgate doctor` starts each one now, and shows all that it says.")),
    element("ul.cards", {}, all.map(card)),
  ]);
  const load = async () => {
    const data = await request("servers");
    return () => draw(data.servers);
  };
  return { node, load };
}

/** @param {Server} server */
function card({ name, seen_ms, revision, failure, mistake, use, tools }) {
  const state = seen_ms ? (failure ? "down" : "up") : "not_seen";
  // A gateway may have a variable that this process lacks, so what it saw counts for more.
  const cause = seen_ms ? failure : mistake;
  const figures = [
    use.failures > 0 && `${use.failures.toLocaleString("en")} failed`,
    use.tool_errors > 0 && `${use.tool_errors.toLocaleString("en")} returned an error`,
    `${duration(use.total_us / use.calls)} on average`,
  ];
  const tool = (/** @type {Tool} */ own) => element("li", {}, element("code", {}, own.name), element("div.faint", {}, own.description));
  return element(
    "li",
    {},
    element("div.line", {}, element("h2", {}, name || "the server after --"), badge(state), seen_ms && element("span.faint.end", {}, time(seen_ms))),
    cause && element("pre.told.mistake", {}, cause),
    revision && element("p.faint", {}, `Revision ${revision}`),
    use.calls > 0 && element("p", {}, link(address("conversations", { search: name }), count(use.calls, "call")), `, ${figures.filter(Boolean).join(", ")}`),
    tools.length > 0 && element("details", {}, element("summary", { "data-key": name }, count(tools.length, "tool")), element("ul.why", {}, tools.map(tool))),
  );
}
