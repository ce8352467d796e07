import { rmSync } from "node:fs";
import { request as sendRequest } from "node:http";
import { join } from "node:path";
import { getFixturePath } from "@longspan/testing";
import { createTempDirectory } from "@longspan/testing/files";
import { MockHub } from "@longspan/testing/hub";
import { startLoopbackServer } from "@longspan/testing/loopback";
import { afterEach, describe, expect, test, vi } from "vitest";
import { restoreHubCache } from "../../test/recorded-caches.js";
import { computeWeightsDigest } from "../../test/weights-digest.js";
import type { LoadNotice } from "../files/model-folder.js";
import type { HubOptions } from "./hub-environment.js";
import { loadGraph, loadModel } from "./load-model.js";

const LLAMA = getFixturePath("checkpoints/llama");
const WEIGHTS = "model.safetensors";
const expectedDigest = await computeWeightsDigest((await loadGraph(LLAMA)).model);
const failFetch = () => Promise.reject(new TypeError("fetch failed"));

async function setUpHub() {
  const hub = await MockHub.start(LLAMA);
  const notices: LoadNotice[] = [];
  const cacheDirectory = createTempDirectory();
  const settings = { endpoint: hub.endpoint, cacheDirectory, token: "", offline: false, retryDelayMs: 1 };
  const createOptions = (overrides: HubOptions = {}) => ({
    hub: { ...settings, ...overrides },
    onNotice: (notice: LoadNotice) => notices.push(notice),
  });
  const loadDigest = async (overrides?: HubOptions, source: string | URL = "test/model") =>
    computeWeightsDigest((await loadGraph(source, createOptions(overrides))).model);
  return { hub, notices, createOptions, loadDigest, repository: join(cacheDirectory, "models--test--model") };
}

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

describe("a rate limit", () => {
  test.each([
    [{ ratelimit: '"resolvers";r=0;t=55' }, 55],
    [{ ratelimit: '"day";r=900;t=80000, "resolvers";r=0;t=290' }, 290],
    [{ "retry-after": "120" }, 120],
    [{ "retry-after": new Date(70_000).toUTCString() }, 70],
  ])("of %j is waited out, with a notice", async (headers, seconds) => {
    const { loadDigest, notices } = await setUpHub();
    vi.useFakeTimers({ now: 0 });
    const requestTimes: number[] = [];
    const fetch = async () => {
      requestTimes.push(Date.now());
      return new Response(null, requestTimes.length === 1 ? { status: 429, headers } : { status: 418 });
    };
    const failure = expect(loadDigest({ fetch })).rejects.toThrow("418");
    await vi.runAllTimersAsync();
    await failure;
    expect(requestTimes).toEqual([0, 1000 * seconds]);
    expect(notices).toEqual([{ code: "rate-limited", message: expect.stringContaining(`${seconds} s`) }]);
  });

  test("of a day fails at once, and is not blamed on the connection", async () => {
    const { hub, loadDigest } = await setUpHub();
    hub.intercept = (_, response) => !!response.writeHead(429, { ratelimit: '"day";r=0;t=86400' }).end();
    const error = await loadDigest().catch((error) => error);
    expect(error).toMatchObject({ code: "download-failed", message: expect.stringContaining("86400 s") });
    expect(error.message).not.toContain("connection");
    expect(hub.requests).toHaveLength(1);
  });
});

describe("an expired token", () => {
  const rejectRequest = (response, message) =>
    !!response.writeHead(401, { "x-error-message": message }).end();

  test("is sent once, and a public model loads without it", async () => {
    const { hub, loadDigest, notices } = await setUpHub();
    hub.intercept = ({ headers }, response) =>
      !!headers.authorization && rejectRequest(response, "Token expired");
    expect(await loadDigest({ token: "hf_example" })).toBe(expectedDigest);
    expect(hub.requests.filter(({ headers }) => headers.authorization)).toHaveLength(1);
    expect(notices).toEqual([{ code: "token-rejected", message: expect.stringContaining("Token expired") }]);
  });

  test("is named as the cause when the model is private", async () => {
    const { hub, loadDigest } = await setUpHub();
    hub.intercept = ({ headers }, response) =>
      rejectRequest(response, headers.authorization ? "Token expired" : "Log in");
    await expect(loadDigest({ token: "hf_example" })).rejects.toMatchObject({
      code: "access-denied",
      message: expect.stringMatching(/Token expired.*HF_TOKEN/s),
    });
    expect(hub.requests).toHaveLength(2);
  });
});

test.each([
  [403, {}],
  [404, { "x-error-code": "RevisionNotFound" }],
  [410, {}],
  [503, {}],
])("status %i shows the hub's message, and names no command-line flag", async (status, headers) => {
  const { hub, loadDigest } = await setUpHub();
  hub.intercept = (_, response) =>
    !!response.writeHead(status, { ...headers, "x-error-message": "The hub's reason" }).end();
  const { message } = await loadDigest().catch((error) => error);
  expect(message).toContain("The hub's reason");
  expect(message).not.toMatch(/ --\w/);
});

describe("a cache that transformers filled", () => {
  async function setUpCache() {
    const context = await setUpHub();
    await context.loadDigest();
    rmSync(join(context.repository, ".no_exist"), { recursive: true });
    return context;
  }

  test.each([
    ["cannot be reached", failFetch],
    ["limits the rate", async () => new Response(null, { status: 429, headers: { "retry-after": "200" } })],
    ["denies access", async () => new Response(null, { status: 401 })],
  ])("loads when the hub %s, after one request", async (_, respond) => {
    const { loadDigest, notices } = await setUpCache();
    const fetch = vi.fn(respond);
    expect(await loadDigest({ fetch })).toBe(expectedDigest);
    expect(fetch).toHaveBeenCalledTimes(1);
    expect(notices).toMatchObject([{ code: "using-cache" }]);
  });

  test("does not record a file as absent without the hub's response", async () => {
    const { hub, loadDigest } = await setUpCache();
    await loadDigest({ fetch: failFetch });
    hub.files.set("genai_config.json", Buffer.from("{}"));
    await expect(loadDigest()).rejects.toMatchObject({ code: "invalid-config" });
  });

  test("reports the network when the weights are missing, or an update is requested", async () => {
    const { hub, loadDigest, repository } = await setUpCache();
    const failure = { code: "download-failed" };
    await expect(loadDigest({ fetch: failFetch, update: true })).rejects.toMatchObject(failure);
    rmSync(join(repository, "snapshots", hub.commit, WEIGHTS));
    await expect(loadDigest({ fetch: failFetch })).rejects.toMatchObject(failure);
  });
});

test("a cache that release 0.1.0 wrote generates its tokens with no network", async () => {
  const { createOptions } = await setUpHub();
  const model = await loadModel(
    "test/model",
    createOptions({ cacheDirectory: restoreHubCache(), fetch: failFetch }),
  );
  try {
    const { tokenIds } = await model.generate([{ role: "user", content: "Hello" }], { maxNewTokens: 4 });
    expect(tokenIds).toEqual([70, 1, 195, 195]);
  } finally {
    model.dispose();
  }
});

test("a repository with 64-digit git ids loads, and its weights are still verified", async () => {
  const { hub, loadDigest } = await setUpHub();
  hub.commit = "c".repeat(64);
  hub.interceptDownload = ({ path }, response, rest) =>
    path === WEIGHTS && hub.getDownloads(WEIGHTS).length === 1 && !!response.end(Buffer.alloc(rest.length));
  expect(await loadDigest()).toBe(expectedDigest);
  expect(hub.getDownloads(WEIGHTS)).toHaveLength(2);
  expect(await loadDigest({ offline: true }, `test/model@${hub.commit}`)).toBe(expectedDigest);
});

test("a mirror that redirects to the hub loads, and keeps its token", async () => {
  const { hub, loadDigest } = await setUpHub();
  const mirror = await startLoopbackServer(({ url }, response) =>
    response.writeHead(308, { location: hub.endpoint + url }).end(),
  );
  expect(await loadDigest({ endpoint: mirror.origin, token: "hf_example" })).toBe(expectedDigest);
  expect(hub.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
});

describe("a proxy", () => {
  /** Forwards plain requests to the mock hub, and records but denies tunnels. */
  async function startProxy(variable: string, prefix = "http://") {
    const requests: string[] = [];
    const { origin, server } = await startLoopbackServer((request, response) => {
      const { url = "", method, headers } = request;
      requests.push(`${method} ${url}`);
      sendRequest(url, { method, headers }, (upstream) =>
        upstream.pipe(response.writeHead(upstream.statusCode, upstream.headers)),
      ).end();
    });
    server.on("connect", ({ url, headers }, socket) => {
      requests.push(`CONNECT ${url} ${headers["proxy-authorization"]}`);
      socket.end("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
    });
    for (const name of ["http_proxy", "https_proxy", "all_proxy", "no_proxy"]) {
      vi.stubEnv(name, undefined).stubEnv(name.toUpperCase(), undefined);
    }
    vi.stubEnv(variable, origin.replace("http://", prefix));
    return requests;
  }

  test.each([
    ["HTTP_PROXY", "http://"],
    ["http_proxy", ""],
    ["ALL_PROXY", "http://"],
  ])("in %s carries every request, unless NO_PROXY exempts the host", async (variable, prefix) => {
    const { hub, loadDigest } = await setUpHub();
    const requests = await startProxy(variable, prefix);
    expect(await loadDigest()).toBe(expectedDigest);
    expect(requests.splice(0)).toHaveLength(hub.requests.length);
    vi.stubEnv("NO_PROXY", "127.0.0.1");
    expect(await loadDigest({ update: true })).toBe(expectedDigest);
    expect(requests).toEqual([]);
  });

  test("in HTTPS_PROXY receives a CONNECT request, and its status is reported without its password", async () => {
    const { hub, loadDigest } = await setUpHub();
    const requests = await startProxy("HTTPS_PROXY", "http://user:secret@");
    const { host } = new URL(hub.endpoint);
    const { message } = await loadDigest({ endpoint: `https://${host}` }).catch((error) => error);
    expect(new Set(requests)).toEqual(new Set([`CONNECT ${host} Basic ${btoa("user:secret")}`]));
    expect(message).toContain("(407)");
    expect(message).not.toContain("secret");
  });

  test("that is no URL is an error that names the variable", async () => {
    const { loadDigest } = await setUpHub();
    await startProxy("HTTPS_PROXY", "http://[");
    await expect(loadDigest()).rejects.toMatchObject({
      code: "invalid-option",
      message: expect.stringContaining("HTTPS_PROXY"),
    });
  });
});

describe("a pasted URL", () => {
  test.each([
    "https://huggingface.co/test/model",
    "https://huggingface.co/test/model/?library=transformers#usage",
    "huggingface.co/test/model/tree/main",
    "https://hf.co/test/model/blob/main/config.json",
    "https://huggingface.co/test/model/resolve/main/model.safetensors?download=true",
    new URL("https://huggingface.co/test/model"),
  ])("%s loads from the configured endpoint", async (source) => {
    const { loadDigest } = await setUpHub();
    expect(await loadDigest({}, source)).toBe(expectedDigest);
  });

  test("of another site is an error with a code", async () => {
    const { loadDigest } = await setUpHub();
    await expect(loadDigest({}, new URL("https://models.invalid/test/model"))).rejects.toMatchObject({
      code: "model-not-found",
    });
  });
});
