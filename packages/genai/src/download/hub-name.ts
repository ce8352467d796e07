/** A model on the Hugging Face hub, written `owner/name[/subfolder][@revision]`. */
export interface HubName {
  repository: string;
  /** Empty, or ends with a slash. */
  subfolder: string;
  /** A branch, tag or commit. */
  revision: string;
  /** The graph to use, if the URL of its file was given. */
  variant?: string;
}

export const DEFAULT_ENDPOINT = "https://huggingface.co";

const SEGMENT = /^\w[\w.+-]*$/;
/** Captures the repository, then the view, revision and path of a page within it. */
const HUB_URL =
  /^(?:https?:\/\/)?(?:www\.)?(?:huggingface|hf)\.co\/([^/]+\/[^/]+)(?:\/(tree|blob|resolve)\/(refs\/pr\/\d+|[^/]+)(.*))?$/;

/**
 * Parses a hub name, or the URL of a model's page, directory or file on the hub. Undefined for any other text. No
 * segment of the result can be `..`, so each is safe in a path.
 */
export function parseHubName(text: string): HubName | undefined {
  const match = HUB_URL.exec(text.replace(/\/?([?#].*)?$/, ""));
  if (!match) return parsePlainName(text);
  const [, repository, view, revision = "main", path = ""] = match;
  // In the Hugging Face layout the configs are one level above `onnx/model.onnx`.
  const filePattern = view === "blob" ? /(\/onnx)?\/[^/]+$/ : /(\/onnx)?(\/[^/]+\.(onnx|safetensors|json))?$/;
  const file = filePattern.exec(path)?.[0] ?? "";
  const directory = path.slice(0, path.length - file.length);
  const name = parsePlainName(`${repository}${directory}@${revision.replace(/%2F/gi, "/")}`);
  if (file.endsWith(".safetensors")) return name && { ...name, variant: "safetensors" };
  return name && file.endsWith(".onnx") ? { ...name, variant: `.${file}` } : name;
}

function parsePlainName(text: string): HubName | undefined {
  const [path, revision = "main", ...rest] = text.split("@");
  const segments = path.split("/");
  const isValid = [...segments, ...revision.split("/")].every((segment) => SEGMENT.test(segment));
  if (!isValid || segments.length < 2 || rest.length > 0) return undefined;
  const subfolder = segments.slice(2).map((segment) => `${segment}/`);
  return { repository: segments.slice(0, 2).join("/"), subfolder: subfolder.join(""), revision };
}

/** The URL of a file in the model's subfolder. The `raw` route serves a Git LFS file's pointer. */
export function getHubFileUrl(endpoint: string, name: HubName, path: string, route = "resolve"): string {
  const file = encodeUrlPath(name.subfolder + path);
  const root = endpoint.replace(/\/+$/, "");
  return `${root}/${name.repository}/${route}/${encodeURIComponent(name.revision)}/${file}`;
}

/** Percent-encodes each segment of a path. */
export function encodeUrlPath(path: string): string {
  return path.split("/").map(encodeURIComponent).join("/");
}

/** Removes all but printable ASCII: a token that is not a valid header value would be quoted in fetch's error. */
export function sanitizeToken(token: string | undefined): string | undefined {
  return token?.replace(/[^!-~]/g, "") || undefined;
}
