import type { EnvHttpProxyAgent, RequestInit as UndiciRequestInit } from "undici";
import { LoadError } from "../load-error.js";

/** A `fetch` that uses the proxies that the environment names, as Node's own does not. Undefined if it names none. */
export function createProxyFetch(env: NodeJS.ProcessEnv): typeof fetch | undefined {
  const fallback = readProxyUrl(env, "ALL_PROXY");
  const httpProxy = readProxyUrl(env, "HTTP_PROXY") ?? fallback;
  const httpsProxy = readProxyUrl(env, "HTTPS_PROXY") ?? fallback;
  if (!httpProxy && !httpsProxy) return undefined;
  let dispatcher: EnvHttpProxyAgent | undefined;
  return async (url, init) => {
    const undici = await import("undici");
    // The agent reads NO_PROXY itself. Most proxies allow CONNECT only for https, so http is forwarded.
    dispatcher ??= new undici.EnvHttpProxyAgent({ httpProxy, httpsProxy, proxyTunnel: false });
    const response = await undici.fetch(String(url), { ...(init as UndiciRequestInit), dispatcher });
    return response as unknown as Response;
  };
}

/** As in curl, the lowercase variable has priority, and the scheme defaults to http. */
function readProxyUrl(env: NodeJS.ProcessEnv, variable: string): string | undefined {
  const value = env[variable.toLowerCase()] || env[variable];
  if (!value) return undefined;
  const url = value.includes("://") ? value : `http://${value}`;
  if (URL.canParse(url)) return url;
  // The value may hold a password, so the message omits it.
  throw new LoadError("invalid-option", {
    problem: `${variable} is not a URL; expected one such as http://proxy.example:8080.`,
  });
}
