import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { extname, join, sep } from "node:path";
import { startLoopbackServer } from "./loopback.js";

export interface FileRequest {
  method: string;
  path: string;
  /** The URL's query, without the question mark. */
  query: string;
  headers: IncomingMessage["headers"];
}

const TYPES: Record<string, string> = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };

/**
 * A plain static host on loopback, with ranges. Other origins may read it, but it exposes no header to them, so they
 * see Last-Modified and Content-Length, and neither ETag nor Content-Range. It stops after the current test.
 */
export class FileServer {
  /** Ends with a slash. */
  url = "";
  stop!: () => void;
  readonly requests: FileRequest[] = [];
  /** Called for each request once its headers are set. Returns true if it sent the response. */
  intercept: ((request: FileRequest, response: ServerResponse, body?: Buffer) => boolean) | undefined;
  readonly #files = new Map<string, { contents: Buffer; etag: string; modified: Date }>();
  #seconds = 0;

  /** Serves `directory` and its subdirectories under `prefix`. */
  static async start(directory: string, prefix = "/"): Promise<FileServer> {
    const server = new FileServer();
    for (const path of readdirSync(directory, { recursive: true, encoding: "utf8" })) {
      const file = join(directory, path);
      if (statSync(file).isFile()) server.put(path.replaceAll(sep, "/"), readFileSync(file));
    }
    const { origin, stop } = await startLoopbackServer(({ url = "", method = "", headers }, response) => {
      const path = decodeURIComponent(url.split("?")[0].slice(prefix.length)) || "index.html";
      server.#handleRequest({ method, path, query: url.split("?")[1] ?? "", headers }, response);
    });
    return Object.assign(server, { url: origin + prefix, stop });
  }

  /** Adds or replaces a file, which is dated later than all before it. */
  put(path: string, contents: Buffer): void {
    const etag = `"${createHash("sha1").update(contents).digest("hex")}"`;
    this.#files.set(path, { contents, etag, modified: new Date(1000 * ++this.#seconds) });
  }

  /** The GET requests for file contents. */
  getDownloads(path?: string): FileRequest[] {
    return this.requests.filter(
      (request) => request.method === "GET" && (path ?? request.path) === request.path,
    );
  }

  #handleRequest(request: FileRequest, response: ServerResponse): void {
    this.requests.push(request);
    response.setHeader("access-control-allow-origin", "*");
    const file = this.#files.get(request.path);
    const [, start, last] = /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? "") ?? [];
    const body = file?.contents.subarray(Number(start ?? 0), last ? Number(last) + 1 : undefined);
    if (file && body) {
      response.setHeader("etag", file.etag).setHeader("last-modified", file.modified.toUTCString());
      response.setHeader("content-type", TYPES[extname(request.path)] ?? "application/octet-stream");
      response.setHeader("content-length", body.length);
      const { length } = file.contents;
      if (start)
        response.setHeader(
          "content-range",
          `bytes ${start}-${Number(start) + body.length - 1}/${length}`,
        ).statusCode = 206;
    } else {
      response.statusCode = 404;
    }
    if (!this.intercept?.(request, response, body)) response.end(body);
  }
}
