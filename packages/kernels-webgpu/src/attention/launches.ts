import { createLaunch } from "../core/launch.js";
import type { DeviceProfile } from "../core/profile.js";
import type { Launch, ScratchLayout } from "../core/program.js";
import { countBindings } from "../core/shader-module.js";
import { type AttendPass, countAttendWorkgroups, createAttendModule } from "./attend.js";
import { createHeadTensor, type HeadTensor, splitHeadRanges } from "./head-tensor.js";
import { createMergeLaunch, reservePartials } from "./merge.js";
import { changesQuery, createPrepareLaunches, type Role } from "./prepare.js";
import { type AttentionSchedule, createSchedule } from "./schedule.js";
import type { AttentionSpec } from "./spec.js";

/** The stages that are fused into the attention kernel, to save a dispatch. */
interface Fusion {
  readonly queries: boolean;
  readonly append: boolean;
}

/** A tile's prepared queries must fit in workgroup memory, with a margin at the default limit. */
const MAX_TILE_QUERY_BYTES = 12 * 1024;

/** Reads the prepared queries after attention. */
export type ScoreLaunchFactory = (queries: HeadTensor) => Launch[];

/** Prepare (unless fused), attend to each source, and merge (if there is more than one split). */
export function createAttentionLaunches(
  profile: DeviceProfile,
  spec: AttentionSpec,
  scratch: ScratchLayout,
  createScores?: ScoreLaunchFactory,
): Launch[] {
  const { query, output, sources } = spec;
  const schedules = sources.map((source) => createSchedule(profile, spec, source));
  const isMerged = sources.length > 1 || schedules[0].splitCount > 1;
  const results = schedules.map(({ splitCount }) =>
    isMerged ? reservePartials(scratch, output, splitCount) : output,
  );
  const fusion = chooseFusion(profile, spec, schedules[0], sources.length + (createScores ? 1 : 0));

  const roles: Role[] = [];
  let queries = query;
  if (changesQuery(spec) && !fusion.queries) {
    roles.push("query");
    const bytes = 4 * query.batch * query.heads * query.rows * query.size;
    queries = createHeadTensor(scratch.reserve(bytes), "f32", "BSNH", query);
  }
  if (spec.append && !fusion.append) roles.push("key", "value");

  const headRanges = sources.map(({ keys, values }) => splitHeadRanges(profile, [keys, values]));
  const prepares = headRanges[0].flatMap((headRange) =>
    createPrepareLaunches(profile, spec, roles, queries, headRange),
  );
  if (spec.cacheOnly && !fusion.append && !createScores) return prepares;
  const attends = sources.flatMap((source, index) =>
    headRanges[index].map((headRange) => {
      const pass: AttendPass = {
        source,
        schedule: schedules[index],
        headRange,
        queries: fusion.queries ? undefined : queries,
        appends: fusion.append,
        result: results[index],
      };
      return createLaunch(
        "matrix" in pass.schedule.tiling ? "attention-matrix" : "attention",
        countAttendWorkgroups(pass),
        createAttendModule(profile, spec, pass),
      );
    }),
  );
  const merges = isMerged ? [createMergeLaunch(profile, results, output)] : [];
  return [...prepares, ...attends, ...merges, ...(createScores?.(queries) ?? [])];
}

/** Fuses as much of a decode step as the bindings allow. Queries with several readers are prepared once, unfused. */
function chooseFusion(
  profile: DeviceProfile,
  spec: AttentionSpec,
  schedule: AttentionSchedule,
  readerCount: number,
): Fusion {
  const unfused = { queries: false, append: false };
  if (spec.query.rows > 1 || readerCount > 1) return unfused;

  const [source] = spec.sources;
  const queries = changesQuery(spec) && 4 * schedule.tileRows * spec.query.size <= MAX_TILE_QUERY_BYTES;
  const append = spec.append !== undefined && source.list.kind === "range" && schedule.tileCount === 1;
  const fits = (fusion: Fusion): boolean => {
    const module = createAttendModule(profile, spec, {
      source,
      schedule,
      headRange: { first: 0, count: 1 },
      queries: fusion.queries ? undefined : spec.query,
      appends: fusion.append,
      result: spec.output,
    });
    return countBindings(module) <= profile.maxStorageBindings;
  };
  if (append && queries === changesQuery(spec) && fits({ queries, append })) return { queries, append };
  // Some prepare dispatch is needed, so it also prepares the queries, if the bindings fit one dispatch.
  const roles: Role[] = spec.append ? ["query", "key", "value"] : [];
  const isOneDispatch =
    createPrepareLaunches(profile, spec, roles, spec.query, { first: 0, count: 1 }).length === 1;
  return queries && !isOneDispatch && fits({ queries, append: false }) ? { queries, append: false } : unfused;
}
