/** Memoizes `create` in `results`, under `key`. */
export function getOrCreate<T>(results: Map<string, T>, key: string, create: () => T): T {
  if (!results.has(key)) results.set(key, create());
  return results.get(key) as T;
}
