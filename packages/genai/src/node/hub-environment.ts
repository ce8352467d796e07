import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { DEFAULT_ENDPOINT, sanitizeToken } from "../download/hub-name.js";
import type { NetworkOptions } from "../download/request.js";
import { LoadError } from "../load-error.js";
import { createProxyFetch } from "./hub-proxy.js";

/** How to reach the hub. Each setting defaults to what Python's `huggingface_hub` reads from the environment. */
export interface HubOptions extends Pick<NetworkOptions, "fetch" | "timeoutMs" | "retryDelayMs"> {
  /** @default HF_ENDPOINT, or https://huggingface.co */
  endpoint?: string;
  /** @default HF_HUB_CACHE, or `hub` in HF_HOME, which defaults to ~/.cache/huggingface */
  cacheDirectory?: string;
  /** Sent to the endpoint's origin and nowhere else. @default HF_TOKEN, or the file that `hf auth login` writes */
  token?: string;
  /** Use only the cache. @default HF_HUB_OFFLINE */
  offline?: boolean;
  /** Fetch the branch's current commit. Otherwise a cached model is used with no request. @default false */
  update?: boolean;
}

export type HubSettings = HubOptions & Required<Pick<HubOptions, "endpoint" | "cacheDirectory" | "offline">>;

export function resolveHubSettings(
  options: HubOptions = {},
  env: NodeJS.ProcessEnv = process.env,
): HubSettings {
  const readPath = (name: string): string | undefined =>
    env[name]?.replace(/^~(?=$|[\\/])/, homedir) || undefined;
  const isEnabled = (name: string): boolean => /^(1|on|yes|true)$/i.test(env[name] ?? "");
  const home =
    readPath("HF_HOME") ?? join(readPath("XDG_CACHE_HOME") ?? join(homedir(), ".cache"), "huggingface");
  const readStoredToken = (): string | undefined => {
    if (isEnabled("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return undefined;
    return (
      env.HF_TOKEN ||
      env.HUGGING_FACE_HUB_TOKEN ||
      readIfPresent(readPath("HF_TOKEN_PATH") ?? join(home, "token"))
    );
  };
  const endpoint = options.endpoint ?? (env.HF_ENDPOINT || DEFAULT_ENDPOINT);
  if (!/^https?:/i.test(endpoint) || !URL.canParse(endpoint)) {
    throw new LoadError("invalid-option", {
      problem: `The hub's endpoint (HF_ENDPOINT) is "${endpoint}"; expected a URL such as ${DEFAULT_ENDPOINT}.`,
    });
  }
  return {
    ...options,
    endpoint,
    fetch: options.fetch ?? createProxyFetch(env),
    cacheDirectory:
      options.cacheDirectory ??
      readPath("HF_HUB_CACHE") ??
      readPath("HUGGINGFACE_HUB_CACHE") ??
      join(home, "hub"),
    token: sanitizeToken(options.token ?? readStoredToken()),
    offline: options.offline ?? isEnabled("HF_HUB_OFFLINE"),
    timeoutMs: options.timeoutMs ?? secondsToMs(env.HF_HUB_DOWNLOAD_TIMEOUT),
  };
}

export function readIfPresent(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return undefined;
  }
}

function secondsToMs(text: string | undefined): number | undefined {
  const maxTimeoutMs = 2 ** 31 - 1;
  return Number(text) > 0 ? Math.min(1000 * Number(text), maxTimeoutMs) : undefined;
}
