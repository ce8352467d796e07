import type { Model } from "@longspan/ir";

/** An edit of a whole model, in place. It keeps the graph sorted. */
export interface Pass {
  readonly name: string;
  /** Returns the number of changes. */
  run(model: Model): number | Promise<number>;
}

/** Adds `increments` to `counts`, omitting zeros. */
export function addCounts(counts: Record<string, number>, increments: Record<string, number>): void {
  for (const [name, count] of Object.entries(increments)) {
    if (count > 0) counts[name] = (counts[name] ?? 0) + count;
  }
}

/** Runs each pass once, in order, and returns the changes that each made. */
export async function runPasses(model: Model, passes: readonly Pass[]): Promise<Record<string, number>> {
  const counts: Record<string, number> = {};
  for (const pass of passes) addCounts(counts, { [pass.name]: await pass.run(model) });
  return counts;
}
