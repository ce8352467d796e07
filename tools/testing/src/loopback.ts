import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";

/** Serves on a free port of 127.0.0.1, until `stop` or the end of the current test. */
export async function startLoopbackServer(
  listener: RequestListener,
): Promise<{ origin: string; server: Server; stop: () => void }> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  const stop = (): void => server.close().closeAllConnections();
  onTestFinished(stop);
  await once(server, "listening");
  return { origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, server, stop };
}
