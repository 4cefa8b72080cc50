// One fake for each protocol that a connection can speak, on loopback. Each checks its key and remembers what it got.

import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createSocketServer } from "node:net";
import { createInterface } from "node:readline";

export const KEY = "the-key-of-this-service";

/** By the end of the path: the headers that may hold the key, and the reply. */
const PROTOCOLS = {
  "/chat/completions": [
    ["authorization", "api-key"],
    (text) => ({ choices: [{ index: 0, message: { role: "assistant", content: text }, finish_reason: "stop" }] }),
  ],
  "/v1/messages": [
    ["x-api-key"],
    (text) => ({
      type: "message",
      role: "assistant",
      content: [{ type: "text", text }],
      stop_reason: "end_turn",
      usage: { input_tokens: 3, output_tokens: 2 },
    }),
  ],
  ":generateContent": [
    ["x-goog-api-key"],
    (text) => ({ candidates: [{ content: { role: "model", parts: [{ text }] }, finishReason: "STOP" }] }),
  ],
  "/rerank": [
    ["authorization"],
    (_, { documents, top_k: isVoyage }) => ({
      [isVoyage ? "data" : "results"]: documents.map((text, index) => ({
        index,
        relevance_score: +/spelt/.test(text),
      })),
    }),
  ],
  "/ask": [["authorization"], (text) => ({ answer: text })],
};

async function listen(server, t) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections?.());
  return `127.0.0.1:${server.address().port}`;
}

/** It answers with the path at which it was asked. */
export async function startServices(t) {
  const server = createServer(async (request, response) => {
    const body = JSON.parse(Buffer.concat(await request.toArray()).toString() || "{}");
    const [headers, reply] = Object.entries(PROTOCOLS).find(([end]) => request.url.endsWith(end))?.[1] ?? [];
    response.statusCode = !reply ? 404 : headers.some((name) => request.headers[name]?.endsWith(KEY)) ? 200 : 401;
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify(response.statusCode === 200 ? reply(`Asked at ${request.url}`, body) : {}));
  });
  return `http://${await listen(server, t)}`;
}

export async function startMailServer(t) {
  const mails = [];
  const server = createSocketServer((socket) => {
    let mail = null;
    socket.on("error", () => {}).write("220 mail\r\n");
    createInterface({ input: socket, crlfDelay: Infinity }).on("line", (line) => {
      if (mail && line !== ".") return mail.push(line);
      if (mail) mails.push(mail.join("\n"));
      mail = line === "DATA" ? [] : null;
      socket.write(mail ? "354 Go on\r\n" : line === "QUIT" ? "221 Bye\r\n" : "250 OK\r\n");
    });
  });
  return { url: `smtp://${await listen(server, t)}`, mails };
}

/** `received` gives the first request that it gets. */
export async function startReceiver(t) {
  const server = createServer();
  const received = once(server, "request").then(async ([request, response]) => {
    const body = Buffer.concat(await request.toArray());
    response.end();
    return { headers: request.headers, body };
  });
  return { url: `http://${await listen(server, t)}/alerts`, received };
}
