import { createHash, timingSafeEqual } from "node:crypto";
import { BlockList, isIP } from "node:net";
import { LongspanError } from "@longspan/ir";
import type { MiddlewareHandler } from "hono";
import { ApiError } from "./api-error.js";

/** The server's access control. */
export interface AccessOptions {
  /** The address to listen on. */
  host: string;
  /** If set, every request must send it. Required unless `host` is loopback. */
  apiKey?: string;
  /** Additional host names to accept in the Host header. */
  allowedHosts?: readonly string[];
  /** The origins that CORS allows. */
  allowedOrigins?: readonly string[];
}

function isLoopback(host: string): boolean {
  const loopback = new BlockList();
  loopback.addSubnet("127.0.0.0", 8);
  loopback.addAddress("::1", "ipv6");
  return host === "localhost" || loopback.check(host, "ipv4") || loopback.check(host, "ipv6");
}

/** Throws if the options would open the server to a network with no key. */
export function checkAccessOptions({ host, apiKey }: AccessOptions): void {
  if (apiKey || (apiKey === undefined && isLoopback(host))) return;
  throw new LongspanError("api-key-required", {
    problem:
      apiKey === undefined
        ? `Other machines can reach ${JSON.stringify(host)}, so serving there needs an API key.`
        : "The API key is empty.",
    hint: "Set LONGSPAN_API_KEY, or pass --api-key.",
  });
}

/** Rejects cross-origin requests and DNS rebinding from web pages. */
export function checkHostAndOrigin(options: AccessOptions): MiddlewareHandler {
  const names = [options.host, ...(options.allowedHosts ?? [])].map((name) => name.toLowerCase());
  const allowsAnyAddress = !isLoopback(options.host);
  return async (context, next) => {
    const host = context.req.header("host")?.toLowerCase() ?? "";
    const name = host.replace(/:\d+$/, "").replace(/^\[(.*)\]$/, "$1");
    if (!isLoopback(name) && !names.includes(name) && !(allowsAnyAddress && isIP(name))) {
      throw new ApiError(403, "host_not_allowed", "This Host is not allowed. See --allow-host.");
    }
    const origin = context.req.header("origin");
    if (origin !== undefined && origin !== `http://${host}` && !options.allowedOrigins?.includes(origin)) {
      throw new ApiError(403, "origin_not_allowed", "This Origin is not allowed. See --allow-origin.");
    }
    await next();
  };
}

export function requireApiKey(apiKey: string): MiddlewareHandler {
  const computeDigest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return async (context, next) => {
    const providedKey = /^Bearer +(.*)$/i.exec(context.req.header("authorization") ?? "")?.[1] ?? "";
    if (!timingSafeEqual(computeDigest(providedKey), computeDigest(apiKey))) {
      context.header("WWW-Authenticate", "Bearer");
      throw new ApiError(401, "invalid_api_key", "Send the API key as `Authorization: Bearer KEY`.");
    }
    await next();
  };
}
