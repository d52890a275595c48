import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

/** A file of an installed package. */
export const installed = (path) => fileURLToPath(new URL(`../node_modules/${path}`, import.meta.url));

/** Gives each JSON line that the child prints to `receive`, and returns a function that sends it one. */
export function jsonLines(child, receive) {
  createInterface({ input: child.stdout }).on("line", (line) => receive(JSON.parse(line)));
  return (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
}

/** JSON-RPC with the child. `answer` gives the result for its requests, and `events` has its notifications. */
export function jsonRpc(child, answer) {
  const events = new EventEmitter();
  const write = jsonLines(child, ({ id, method, params, result, error }) => {
    if (!method) events.emit(`answer ${id}`, result, error);
    else if (id === undefined) events.emit(method, params);
    else send({ id, result: answer(method, params) });
  });
  const send = (message) => write({ jsonrpc: "2.0", ...message });
  let count = 0;
  const ask = async (method, params) => {
    send({ id: ++count, method, params });
    const [result, error] = await once(events, `answer ${count}`);
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  };
  return { events, send, ask };
}

/** The user asks for compaction, the model sums up, and the user goes on. */
export async function compactOnRequest(agent) {
  await agent.finish();
  const compacted = agent.controls.compact();
  await agent.listen();
  agent.request.answer({ text: "<summary>A summary.</summary>" });
  await compacted;
  await agent.prompt();
}
