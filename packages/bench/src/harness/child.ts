// The entry of a child process: it serves one case's calls until it is killed.
import { type Case, type Check, importSuite, type Output, type Runner, type Settings } from "./suite.js";

/** Finds a case again in another process. */
export interface CaseAddress {
  moduleUrl: string;
  settings: Settings;
  caseName: string;
}

export type ChildResponse = { value: unknown } | { error: string };
export type Calls = typeof calls;

let runner: Runner;
const checks = new Map<string, Check | undefined>();

async function findCase({ moduleUrl, settings, caseName }: CaseAddress): Promise<Case> {
  const found = (await importSuite(moduleUrl)).cases(settings).find(({ name }) => name === caseName);
  if (!found) throw new Error(`${moduleUrl} has no case "${caseName}".`);
  return found;
}

const calls = {
  async prepare(address: CaseAddress): Promise<void> {
    await (await findCase(address)).prepare?.();
  },
  async open(address: CaseAddress, backend: string): Promise<void> {
    runner = await (await findCase(address)).backends[backend]();
  },
  run: (round: number) => runner.run(round),
  output: async () => runner.output?.(),
  profile: async () => runner.profile?.(),
  async check(address: CaseAddress, output: Output): Promise<string | undefined> {
    if (!checks.has(address.caseName))
      checks.set(address.caseName, await (await findCase(address)).oracle?.());
    return checks.get(address.caseName)?.(output);
  },
};

process.on("disconnect", () => process.exit());
process.on("message", async ({ call, args }: { call: keyof Calls; args: unknown[] }) => {
  try {
    process.send?.({ value: await Reflect.apply(calls[call], undefined, args) } satisfies ChildResponse);
  } catch (error) {
    process.send?.({ error: error instanceof Error ? error.message : String(error) } satisfies ChildResponse);
    console.error(error);
  }
});
