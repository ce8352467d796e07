import { ModelError } from "../errors.js";

/**
 * Normalizes a file path from a model or a config to `a/b`. Throws `unsafe-path` for one that is absolute,
 * a URL, or escapes its directory. To put the result in a URL, encode each segment.
 */
export function validateRelativePath(relative: string): string {
  const isAbsolute = /^[/\\]/.test(relative) || relative.includes(":");
  if (isAbsolute || /\p{Cc}/u.test(relative)) throw createUnsafePathError(relative);
  const segments: string[] = [];
  for (const segment of relative.split(/[/\\]/)) {
    if (segment === "" || segment === ".") continue;
    if (segment !== "..") segments.push(segment);
    else if (segments.pop() === undefined) throw createUnsafePathError(relative);
  }
  if (segments.length === 0) throw createUnsafePathError(relative);
  return segments.join("/");
}

export function createUnsafePathError(relative: string): ModelError {
  return new ModelError("unsafe-path", {
    problem: `${JSON.stringify(relative)} does not name a file inside the model's directory.`,
    hint: "Put the file itself in that directory, and refer to it by a relative path.",
  });
}
