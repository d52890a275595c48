// A model that says what a test tells it to, in four providers' formats.
//
// A format has:
//   path     the URL path that asks for a completion
//   read     a request's body → { tools, messages: [{ isModel, text }] }
//   write    ({ id, calls: [{ id, name, namespace, input }], text, tokens }) → the events of the response

import { EventEmitter, on, once } from "node:events";
import { createServer } from "node:http";
import { text as readAll } from "node:stream/consumers";

/** The text of a message's content, however the format nests it. */
function textOf(content) {
  if (typeof content === "string") return content;
  if (Array.isArray(content)) return content.map(textOf).join("\n");
  return content ? textOf(content.text ?? content.content ?? content.output) : "";
}

function outline({ name, parameters, input_schema, parametersJsonSchema }) {
  return { name, arguments: Object.keys((parameters ?? input_schema ?? parametersJsonSchema)?.properties ?? {}) };
}

export const RESPONSES = {
  path: /^\/v1\/responses$/,
  read: ({ input, tools = [] }) => ({
    tools: [...tools, ...input.flatMap((item) => item.tools ?? [])].flatMap((tool) => tool.tools ?? [tool]),
    messages: input.map((item) => ({ isModel: item.role === "assistant" || Boolean(item.type?.endsWith("_call")), text: textOf(item) })),
  }),
  write({ id, calls, text, tokens }) {
    const call = ({ id: call_id, name, namespace, input }) =>
      typeof input === "string"
        ? { type: "custom_tool_call", call_id, name, namespace, input }
        : { type: "function_call", call_id, name, namespace, arguments: JSON.stringify(input) };
    const items = text ? [{ type: "message", role: "assistant", content: [{ type: "output_text", text }] }] : calls.map(call);
    return [
      { type: "response.created", response: { id } },
      ...items.map((item) => ({ type: "response.output_item.done", item })),
      { type: "response.completed", response: { id, usage: { input_tokens: tokens, output_tokens: 1, total_tokens: tokens + 1 } } },
    ];
  },
};

export const MESSAGES = {
  path: /^\/v1\/messages$/,
  read: ({ messages, tools = [] }) => ({
    tools,
    messages: messages.map((message) => ({ isModel: message.role === "assistant", text: textOf(message) })),
  }),
  write({ id, calls, text, tokens }) {
    const call = ({ id, name, input }) => [
      { type: "tool_use", id, name, input: {} },
      { type: "input_json_delta", partial_json: JSON.stringify(input) },
    ];
    const blocks = text ? [[{ type: "text", text: "" }, { type: "text_delta", text }]] : calls.map(call);
    const usage = { input_tokens: tokens, output_tokens: 1 };
    return [
      { type: "message_start", message: { id, type: "message", role: "assistant", model: "scripted", content: [], usage } },
      ...blocks.flatMap(([content_block, delta], index) => [
        { type: "content_block_start", index, content_block },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason: text ? "end_turn" : "tool_use" }, usage },
      { type: "message_stop" },
    ];
  },
};

export const GENERATE_CONTENT = {
  path: /:(streamG|g)enerateContent$/,
  read: ({ contents, tools = [] }) => ({
    tools: tools.flatMap((tool) => tool.functionDeclarations ?? []),
    messages: contents.map(({ role, parts }) => ({
      isModel: role === "model",
      text: textOf(parts.map((part) => part.text ?? Object.values(part.functionResponse?.response ?? {}))),
    })),
  }),
  write({ calls, text, tokens }) {
    const parts = text ? [{ text }] : calls.map(({ name, input }) => ({ functionCall: { name, args: input } }));
    const usageMetadata = { promptTokenCount: tokens, candidatesTokenCount: 1, totalTokenCount: tokens + 1 };
    return [{ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }], usageMetadata }];
  },
};

export const CHAT_COMPLETIONS = {
  path: /^\/v1\/chat\/completions$/,
  read: ({ messages, tools = [] }) => ({
    tools: tools.map((tool) => tool.function),
    messages: messages.map((message) => ({ isModel: message.role === "assistant", text: textOf(message) })),
  }),
  write({ id, calls, text, tokens }) {
    const call = ({ id, name, input }, index) => ({ index, id, type: "function", function: { name, arguments: JSON.stringify(input) } });
    const delta = text ? { content: text } : { tool_calls: calls.map(call) };
    const usage = { prompt_tokens: tokens, completion_tokens: 1, total_tokens: tokens + 1 };
    return [
      { id, choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
      { id, choices: [{ index: 0, delta: {}, finish_reason: text ? "stop" : "tool_calls" }], usage },
    ];
  },
};

/** Where a text stands in a request: for each string that has it, the keys and roles that lead there. */
function places(value, text, trail = []) {
  if (typeof value === "string") return value.includes(text) ? [trail.join(".")] : [];
  const kind = [value?.role, value?.type].filter((word) => typeof word === "string" && !word.endsWith("text"));
  const step = (key) => (Array.isArray(value) ? trail : [...trail, ...kind, key]);
  return Object.entries(value ?? {}).flatMap(([key, member]) => places(member, text, step(key)));
}

const serverSent = (event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;

/**
 * Listens on a Unix socket, and gives the requests for a completion as they come. Each has its `tools`,
 * its raw `body`, its `whole` text, the text that is `new` since the model last spoke, `placesOf` and `answer`.
 */
export async function scriptedModel(t, socket, format) {
  const arrivals = new EventEmitter();
  let count = 0;
  const server = createServer(async (request, response) => {
    const body = await readAll(request).catch(() => "");
    if (!body || !format.path.test(request.url.split("?")[0])) return response.writeHead(404).end();
    const { tools, messages } = format.read(JSON.parse(body));
    const joined = (some) => some.map((message) => message.text).join("\n");
    const answer = ({ calls = [], text, tokens = 100 }) => {
      const named = calls.map((call) => ({ id: `call_${++count}`, ...call }));
      const events = format.write({ id: `turn_${++count}`, calls: named, text, tokens });
      const isStream = !request.url.endsWith(":generateContent");
      response.writeHead(200, { "content-type": isStream ? "text/event-stream" : "application/json" });
      response.end(isStream ? events.map(serverSent).join("") : JSON.stringify(events[0]));
    };
    const placesOf = (text) => places(JSON.parse(body), text);
    const fresh = messages.slice(messages.findLastIndex((message) => message.isModel) + 1);
    arrivals.emit("request", { tools: tools.map(outline), body, whole: joined(messages), new: joined(fresh), placesOf, answer });
  });
  await once(server.listen(socket), "listening");
  t.after(() => server.close().closeAllConnections());
  const requests = on(arrivals, "request");
  return async () => (await requests.next()).value[0];
}
