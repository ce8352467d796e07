import { getTuning } from "../core/default-tuning.js";
import { KernelError } from "../core/error.js";
import type { DeviceProfile } from "../core/profile.js";

/**
 * Throws unless `profile.tuning` has only the fields of a `Tuning`, with values of their types. Use it on a record from
 * a file. The configurations in it are checked when a kernel is planned with them.
 */
export function checkTuning(profile: DeviceProfile): void {
  const defaults = getTuning({ ...profile, tuning: undefined });
  checkField("tuning", { ...defaults, ...profile.tuning }, defaults);
}

function checkField(path: string, value: unknown, example: unknown): void {
  const reject = (expected: string): never => {
    throw new KernelError("invalid-argument", `${path} must be ${expected}, got ${JSON.stringify(value)}.`);
  };
  const isObject = (item: unknown): item is Record<string, unknown> =>
    typeof item === "object" && item !== null;
  if (example === undefined)
    throw new KernelError("invalid-argument", `${path} is not a field of a tuning record.`);
  if (Array.isArray(example)) {
    const isClass = (item: unknown): boolean =>
      isObject(item) && Array.isArray(item.configs) && item.configs.every(isObject);
    if (!Array.isArray(value) || value.length === 0 || !value.every(isClass))
      reject("a list of { maxRows, configs }");
  } else if (isObject(example)) {
    if (!isObject(value)) reject("an object");
    if (path === "tuning.byShape") return;
    for (const name of Object.keys({ ...example, ...(value as object) })) {
      checkField(`${path}.${name}`, (value as Record<string, unknown>)[name], example[name]);
    }
  } else if (typeof example === "number") {
    if (typeof value !== "number" || value < 1 || !Number.isInteger(Math.log2(value)))
      reject("a power of two");
  } else if (typeof value !== typeof example) {
    reject(`a ${typeof example}`);
  }
}
