import type { DeviceProfile, Program } from "@longspan/kernels-webgpu";

/** An operator of `@longspan/kernels-webgpu`. Its options are plain data. */
export type ProgramFactory<Options, Operand extends string> = (
  profile: DeviceProfile,
  options: Options,
) => Program<Operand>;

/** For each operator. A decoder's plan takes at most 6 programs of one, and each new prompt length adds 5. */
const MAX_PROGRAM_COUNT = 128;

/** The layers and plans of a model request the same few programs, and generating their WGSL is most of planning. */
export class ProgramCache {
  /** By operator, then by options. Least recently used first. */
  readonly #programs = new Map<unknown, Map<string, Program>>();

  constructor(readonly profile: DeviceProfile) {}

  /** The options of an operator's cached programs. */
  listOptions<Options>(create: ProgramFactory<Options, string>): Options[] {
    return [...(this.#programs.get(create)?.keys() ?? [])].map((key) => JSON.parse(key));
  }

  getOrCreate<Options, Operand extends string>(
    create: ProgramFactory<Options, Operand>,
    options: Options,
  ): Program<Operand> {
    const programs = this.#programs.get(create) ?? new Map<string, Program>();
    const key = JSON.stringify(options);
    const program = programs.get(key) ?? create(this.profile, options);
    programs.delete(key);
    this.#programs.set(create, programs.set(key, program));
    if (programs.size > MAX_PROGRAM_COUNT) programs.delete(programs.keys().next().value as string);
    return program as Program<Operand>;
  }
}
