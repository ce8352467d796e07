import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { join } from "node:path";
import { startLoopbackServer } from "./loopback.js";

export interface HubRequest {
  server: "hub" | "storage";
  method: string;
  /** `raw` serves a large file's Git LFS pointer. */
  route: string;
  revision: string;
  /** The file's path in the repository. */
  path: string;
  headers: IncomingMessage["headers"];
}

/** Returns true if it sent the response in place of the mock. */
export type DownloadInterceptor = (request: HubRequest, response: ServerResponse, body: Buffer) => boolean;

const FILE_URL = /^\/test\/model\/(resolve|raw)\/([^/]+)\/(.+)$/;
const LARGE_FILE = /\.(safetensors|onnx|data|onnx_data)$/;

/**
 * One repository, `test/model`, served on loopback as the Hugging Face hub would: small files directly, and weights by
 * a redirect to another origin. It stops after the current test.
 */
export class MockHub {
  endpoint = "";
  commit = "a".repeat(40);
  readonly files = new Map<string, Buffer>();
  readonly requests: HubRequest[] = [];
  /** Called for each GET that would send contents. `body` starts at the first requested byte. */
  interceptDownload: DownloadInterceptor | undefined;
  /** Called before the mock for every request except CORS preflights. Returns true if it sent the response. */
  intercept: ((request: HubRequest, response: ServerResponse) => boolean) | undefined;
  #storage = "";

  /** Serves the files directly in `directory`. */
  static async start(directory: string): Promise<MockHub> {
    const hub = new MockHub();
    for (const name of readdirSync(directory)) hub.files.set(name, readFileSync(join(directory, name)));
    hub.endpoint = (
      await startLoopbackServer((request, response) => hub.#handleRequest("hub", request, response))
    ).origin;
    hub.#storage = (
      await startLoopbackServer((request, response) => hub.#handleRequest("storage", request, response))
    ).origin;
    return hub;
  }

  /** The GET requests for file contents. */
  getDownloads(path?: string): HubRequest[] {
    const isDownload = (request: HubRequest): boolean =>
      request.method === "GET" && request.route === "resolve" && !isRedirected(request);
    return this.requests.filter(
      (request) => isDownload(request) && (path === undefined || request.path === path),
    );
  }

  #handleRequest(
    server: HubRequest["server"],
    { url = "", method = "", headers }: IncomingMessage,
    response: ServerResponse,
  ): void {
    const [, route = "", revision = "", path = ""] = (FILE_URL.exec(url) ?? []).map(decodeURIComponent);
    const request = { server, method, route, revision, path, headers };
    this.requests.push(request);
    response.setHeader("access-control-allow-origin", "*").setHeader("access-control-expose-headers", "*");
    if (method === "OPTIONS") {
      return void response.writeHead(204, { "access-control-allow-headers": "authorization, range" }).end();
    }
    if (this.intercept?.(request, response)) return;
    const file = revision === "main" || revision === this.commit ? this.files.get(path) : undefined;
    if (!file) return void response.writeHead(404).end();

    if (route === "raw") return void response.end(LARGE_FILE.test(path) ? createLfsPointer(file) : file);

    const etag = `"${this.#computeEtag(request, file)}"`;
    if (server === "hub") response.setHeader("x-repo-commit", this.commit);
    if (isRedirected(request)) {
      const linked = { location: this.#storage + url, "x-linked-etag": etag, "x-linked-size": file.length };
      return void response.writeHead(302, linked).end();
    }
    const start = Number(/^bytes=(\d+)-$/.exec(headers.range ?? "")?.[1] ?? 0);
    const body = file.subarray(start);
    response.setHeader("etag", etag).setHeader("content-length", body.length);
    if (start > 0) {
      response.statusCode = 206;
      response.setHeader("content-range", `bytes ${start}-${file.length - 1}/${file.length}`);
    }
    if (method !== "GET" || !this.interceptDownload?.(request, response, body)) response.end(body);
  }

  /** Only the hub's ETag of a large file is its SHA-256. The storage host's looks alike, as do git's 64-digit ids. */
  #computeEtag({ server, path }: HubRequest, file: Buffer): string {
    if (server === "storage") return createHash("sha256").update("storage").update(file).digest("hex");
    if (LARGE_FILE.test(path)) return createHash("sha256").update(file).digest("hex");
    const algorithm = this.commit.length === 64 ? "sha256" : "sha1";
    return createHash(algorithm).update(`blob ${file.length}\0`).update(file).digest("hex");
  }
}

function createLfsPointer(file: Buffer): string {
  const sha256 = createHash("sha256").update(file).digest("hex");
  return `version https://git-lfs.github.com/spec/v1\noid sha256:${sha256}\nsize ${file.length}\n`;
}

function isRedirected({ server, path }: HubRequest): boolean {
  return server === "hub" && LARGE_FILE.test(path);
}
