import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { getRequestListener } from "@hono/node-server";
import type { LanguageModel } from "@longspan/genai";
import { getErrorMessage, LongspanError } from "@longspan/ir";
import { checkAccessOptions } from "./access.js";
import { type AppOptions, createApp } from "./app.js";

export interface RunningServer {
  /** The base URL for OpenAI clients, ending in `/v1`. */
  url: string;
  /** Drops every connection, which ends its generation. The model stays loaded. */
  close(): Promise<void>;
}

/** Serves a model over HTTP. Port 0 selects a free port. */
export async function startServer(
  model: LanguageModel,
  options: AppOptions & { port: number },
): Promise<RunningServer> {
  checkAccessOptions(options);
  const { host, port } = options;
  const app = createApp(model, options);
  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  try {
    await once(server.listen(port, host), "listening");
  } catch (cause) {
    throw new LongspanError("listen-failed", {
      problem: `Cannot listen on ${host}, port ${port}: ${getErrorMessage(cause)}`,
      hint: "Choose another --port or --host.",
      cause,
    });
  }
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}/v1`,
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}
