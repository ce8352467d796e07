import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { getFixturePath } from "@longspan/testing";
import { createTempDirectory } from "@longspan/testing/files";
import { type DownloadInterceptor, MockHub } from "@longspan/testing/hub";
import { describe, expect, test } from "vitest";
import type { LoadProgress } from "../files/model-folder.js";
import type { HubOptions } from "./hub-environment.js";
import { loadGraph } from "./load-model.js";
import { openFolder, type SourceOptions, withRepository } from "./open-folder.js";

const WEIGHTS = "model.safetensors";

async function setUp(fixture = "checkpoints/llama") {
  const hub = await MockHub.start(getFixturePath(fixture));
  const cacheDirectory = createTempDirectory();
  const settings = { endpoint: hub.endpoint, cacheDirectory, token: "", offline: false, retryDelayMs: 1 };
  const createOptions = (overrides: HubOptions = {}) => ({ hub: { ...settings, ...overrides } });
  const read = (path: string, overrides?: HubOptions, rest?: SourceOptions, name = "test/model") =>
    withRepository(name, { ...createOptions(overrides), ...rest }, async ({ folder }) => {
      const source = await folder.open(path);
      return Buffer.from(await source.read(0, source.size));
    });
  const repository = join(cacheDirectory, "models--test--model");
  const listBlobs = () => readdirSync(join(repository, "blobs"));
  return { hub, createOptions, read, repository, listBlobs, weights: hub.files.get(WEIGHTS) as Buffer };
}

/** Applies `intercept` to the first `count` downloads. */
function applyToFirstRequests(
  count: number,
  intercept: (...args: Parameters<DownloadInterceptor>) => unknown,
): DownloadInterceptor {
  let seen = 0;
  return (...args) => {
    if (seen++ >= count) return false;
    intercept(...args);
    return true;
  };
}

const disconnectAfter = (bytes: number, count = Infinity): DownloadInterceptor =>
  applyToFirstRequests(count, (_, response, rest) =>
    rest.length <= bytes
      ? response.end(rest)
      : response.write(rest.subarray(0, bytes), () => setTimeout(() => response.destroy(), 30)),
  );
const respondWithStatus = (code: number, count: number, headers = {}): DownloadInterceptor =>
  applyToFirstRequests(count, (_, response) =>
    response.writeHead(code, { ...headers, "content-length": 0 }).end(),
  );

describe("the cache", () => {
  test("has huggingface_hub's layout, and only the files needed", async () => {
    const { hub, createOptions, repository, weights } = await setUp();
    hub.files.set("onnx/model.onnx", Buffer.from("unused"));
    await loadGraph("test/model", createOptions());
    expect(
      hub
        .getDownloads()
        .map(({ path }) => path)
        .sort(),
    ).toEqual(["config.json", "generation_config.json", WEIGHTS]);
    expect(readFileSync(join(repository, "refs/main"), "utf8")).toBe(hub.commit);
    const sha256 = createHash("sha256").update(weights).digest("hex");
    expect(readlinkSync(join(repository, "snapshots", hub.commit, WEIGHTS))).toBe(`../../blobs/${sha256}`);
    expect(readdirSync(join(repository, ".no_exist", hub.commit))).toEqual(["genai_config.json"]);
  });

  test.each(["checkpoints/qwen2", "genai/llama-int4"])(
    "serves %s a second time with no request",
    async (fixture) => {
      const { hub, createOptions, repository } = await setUp(fixture);
      const { model } = await loadGraph("test/model", createOptions());
      hub.requests.length = 0;
      for (const name of [
        "test/model",
        `test/model@${hub.commit}`,
        join(repository, "snapshots", hub.commit),
      ]) {
        expect((await loadGraph(name, createOptions())).model.graph.nodeCount).toBe(model.graph.nodeCount);
      }
      expect(hub.requests).toEqual([]);
    },
  );

  test("learns what is absent from Python's listing of the commit", async () => {
    const { hub, createOptions, repository } = await setUp();
    await loadGraph("test/model", createOptions());
    rmSync(join(repository, ".no_exist"), { recursive: true });
    mkdirSync(join(repository, "trees"));
    const files = Object.fromEntries([...hub.files.keys()].map((name) => [name, {}]));
    writeFileSync(
      join(repository, "trees", `${hub.commit}.json`),
      JSON.stringify({ format_version: 1, files }),
    );
    hub.requests.length = 0;
    await loadGraph("test/model", createOptions());
    expect(hub.requests).toEqual([]);
  });

  test("does not record files as absent when the repository is not found", async () => {
    const { read } = await setUp();
    await read("config.json");
    const fetch = async () =>
      new Response(null, { status: 404, headers: { "x-error-code": "RepoNotFound" } });
    await expect(read(WEIGHTS, { fetch })).rejects.toMatchObject({ code: "model-not-found" });
    expect(await read(WEIGHTS)).not.toHaveLength(0);
  });

  test("reaches a renamed repository", async () => {
    const { hub, read, weights } = await setUp();
    const fetchWithRedirect: typeof fetch = async (url, init) => {
      const location = String(url).replace("/test/old/", "/test/model/").slice(hub.endpoint.length);
      const isMoved = String(url).includes("/test/old/") && init?.redirect === "manual";
      return isMoved
        ? new Response(null, { status: 307, headers: { location } })
        : fetch(hub.endpoint + location, init);
    };
    expect((await read(WEIGHTS, { fetch: fetchWithRedirect }, {}, "test/old")).equals(weights)).toBe(true);
  });

  test("offline, makes no request and says what is missing", async () => {
    const { hub, createOptions, read } = await setUp();
    await expect(loadGraph("test/model", createOptions({ offline: true }))).rejects.toMatchObject({
      code: "not-cached",
    });
    expect(hub.requests).toEqual([]);
    await read("config.json");
    await expect(loadGraph("test/model", createOptions({ offline: true }))).rejects.toMatchObject({
      code: "not-cached",
    });
    await loadGraph("test/model", createOptions());
    await loadGraph("test/model", createOptions({ offline: true }));
  });

  test("follows a moved branch only with `update`, and reuses unchanged blobs", async () => {
    const { hub, read } = await setUp();
    const old = await read("config.json");
    await read(WEIGHTS);
    hub.commit = "b".repeat(40);
    hub.files.set("config.json", Buffer.from("{}"));
    expect(await read("config.json")).toEqual(old);
    expect(String(await read("config.json", { update: true }))).toBe("{}");
    await read(WEIGHTS);
    expect(hub.getDownloads(WEIGHTS)).toHaveLength(1);
  });

  test("keeps a subfolder's files apart, and names inside it", async () => {
    const { hub, read } = await setUp();
    hub.files.set("gpu/int4/genai_config.json", Buffer.from("inner"));
    expect(String(await read("genai_config.json", {}, {}, "test/model/gpu/int4"))).toBe("inner");
    await expect(read("../../config.json", {}, {}, "test/model/gpu/int4")).rejects.toMatchObject({
      code: "unsafe-path",
    });
    expect(() => openFolder("test/model@../../x")).toThrow(/not a Hugging Face name/);
  });
});

describe("downloads", () => {
  test("resume after more disconnects than there are attempts, with progress", async () => {
    const { hub, read, weights } = await setUp();
    hub.interceptDownload = disconnectAfter(20_000);
    const events: LoadProgress[] = [];
    expect((await read(WEIGHTS, {}, { onProgress: (event) => events.push(event) })).equals(weights)).toBe(
      true,
    );
    expect(hub.getDownloads(WEIGHTS).length).toBeGreaterThan(6);
    expect(hub.getDownloads(WEIGHTS).at(-1)?.headers.range).toMatch(/^bytes=1\d{5}-$/);
    expect(events.at(-1)).toEqual({
      stage: "download",
      file: WEIGHTS,
      loaded: weights.length,
      total: weights.length,
    });
  });

  const failures: Record<string, (count: number) => DownloadInterceptor> = {
    "429": (count) => respondWithStatus(429, count, { "retry-after": "0" }),
    "503": (count) => respondWithStatus(503, count),
    "no response": (count) => applyToFirstRequests(count, () => {}),
    "a short page": (count) =>
      applyToFirstRequests(count, (_, response) =>
        response.writeHead(200, { "content-length": 6 }).end("<html>"),
      ),
    "a long body": (count) =>
      applyToFirstRequests(count, (_, response, rest) => {
        response.removeHeader("content-length");
        response.write(rest);
        response.end("more");
      }),
    "wrong bytes": (count) =>
      applyToFirstRequests(count, (_, response, rest) => response.end(Buffer.alloc(rest.length))),
  };
  const getTimeoutOptions = (name: string) => (name === "no response" ? { timeoutMs: 400 } : {});

  test.each(Object.keys(failures))("recover from %s twice", async (name) => {
    const { hub, read, weights } = await setUp();
    hub.interceptDownload = failures[name](2);
    expect((await read(WEIGHTS, getTimeoutOptions(name))).equals(weights)).toBe(true);
  });

  test.each(Object.keys(failures))(
    "fail on %s in every attempt, and the next load succeeds",
    async (name) => {
      const { hub, read, weights, listBlobs } = await setUp();
      hub.interceptDownload = failures[name](Infinity);
      await expect(read(WEIGHTS, getTimeoutOptions(name))).rejects.toMatchObject({ code: "download-failed" });
      hub.interceptDownload = undefined;
      expect((await read(WEIGHTS)).equals(weights)).toBe(true);
      expect(listBlobs()).toHaveLength(1);
    },
  );

  test("start again when the server ignores the range", async () => {
    const { hub, read, weights } = await setUp();
    const disconnect = disconnectAfter(50_000, 1);
    const sendFullBody = applyToFirstRequests(1, (_, response) =>
      response.writeHead(200, { "content-length": weights.length }).end(weights),
    );
    hub.interceptDownload = (...args) => disconnect(...args) || sendFullBody(...args);
    expect((await read(WEIGHTS)).equals(weights)).toBe(true);
    expect(hub.getDownloads(WEIGHTS)).toHaveLength(2);
  });

  test("stop on an abort, and the next load resumes", async () => {
    const { hub, read, weights, listBlobs } = await setUp();
    hub.interceptDownload = applyToFirstRequests(1, (_, response, rest) =>
      response.write(rest.subarray(0, 1000)),
    );
    const controller = new AbortController();
    const onProgress = ({ loaded }: LoadProgress) => loaded === 1000 && controller.abort(new Error("Enough"));
    await expect(read(WEIGHTS, {}, { signal: controller.signal, onProgress })).rejects.toThrow("Enough");
    expect((await read(WEIGHTS)).equals(weights)).toBe(true);
    expect(hub.getDownloads(WEIGHTS)[1].headers.range).toBe("bytes=1000-");
    expect(listBlobs()).toHaveLength(1);
  });

  test("may overlap", async () => {
    const { hub, read, weights, listBlobs } = await setUp();
    hub.interceptDownload = disconnectAfter(60_000);
    for (const bytes of await Promise.all([1, 2, 3].map(() => read(WEIGHTS))))
      expect(bytes.equals(weights)).toBe(true);
    expect(listBlobs()).toHaveLength(1);
  });

  test("send the token to the hub alone", async () => {
    const { hub, read } = await setUp();
    await read(WEIGHTS, { token: "hf_example\r\n" });
    const seen = hub.requests.map(({ server, headers }) => `${server} ${headers.authorization}`);
    expect(new Set(seen)).toEqual(new Set(["hub Bearer hf_example", "storage undefined"]));
  });

  test("name the cause of a 401 or 404, without retrying", async () => {
    const { hub, read, createOptions } = await setUp();
    for (const name of ["test/other", "test/model@no-such-branch"]) {
      await expect(loadGraph(name, createOptions())).rejects.toMatchObject({ code: "model-not-found" });
    }
    await expect(read("absent.bin")).rejects.toMatchObject({ code: "file-not-found" });
    hub.interceptDownload = respondWithStatus(401, Infinity);
    await expect(read("config.json")).rejects.toMatchObject({ code: "access-denied", hint: /HF_TOKEN/ });
    expect(hub.getDownloads()).toHaveLength(1);
  });
});
