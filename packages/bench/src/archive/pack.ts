import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { copyFile, mkdir, mkdtemp, rename, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { findAdapter } from "@longspan/runtime/node";
import { CLI_ENTRY, ROOT } from "../repository.js";
import { copyContents } from "./contents.js";

const ARCHIVE_DIRECTORY = "longspan-bench";
const MAX_BYTES = 55e6;
/** The x86 filter shrinks the four native binaries, which are most of the archive. */
const COMPRESSOR = "xz -T0 --x86 --lzma2=preset=4";

const RUN_SCRIPT = `#!/bin/sh
set -e
here=$(cd "$(dirname "$0")" && pwd)
export PATH="$here/bin:$PATH" LD_LIBRARY_PATH="\${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$here/lib"
export BENCH_DEFAULT_MODEL=synthetic:smollm2
command=$1
[ $# -gt 0 ] && shift
case $command in
  bench) exec node "$here/packages/bench/dist/main.js" "$@" ;;
  all) exec node "$here/packages/bench/dist/main.js" all "$@" ;;
  longspan) exec node "$here/${CLI_ENTRY}" "$@" ;;
  test) cd "$here/packages/kernels-webgpu" && exec node "$here/node_modules/vitest/vitest.mjs" run "$@" ;;
  *) echo "Usage: $0 all [OPTIONS] | test [FILES] | bench [SUITES] [OPTIONS] | longspan COMMAND" >&2; exit 2 ;;
esac
`;

/** Node without its symbols, the script that starts it, and the Vulkan loader, which hosts with a GPU driver often lack. */
async function stageRuntime(directory: string): Promise<void> {
  await writeFile(join(directory, "run"), RUN_SCRIPT, { mode: 0o755 });
  for (const subdirectory of ["bin", "lib"]) await mkdir(join(directory, subdirectory));
  await promisify(execFile)("strip", ["-o", join(directory, "bin", "node"), process.execPath]);
  await findAdapter();
  const { sharedObjects } = process.report.getReport() as { sharedObjects: string[] };
  const loader = sharedObjects.find((path) => basename(path).startsWith("libvulkan.so"));
  if (loader) await copyFile(loader, join(directory, "lib", "libvulkan.so.1"));
}

/** Writes the archive, and returns its size in bytes. It needs GNU tar, strip and xz. */
export async function packArchive(file: string): Promise<number> {
  if (process.platform !== "linux" || process.arch !== "x64") {
    throw new Error("The archive contains this machine's Node, so it must be made on Linux x64.");
  }
  if (!existsSync(join(ROOT, "packages/bench/dist/main.js"))) throw new Error("Run `npm run setup` first.");
  const stage = await mkdtemp(join(tmpdir(), "longspan-archive-"));
  const partial = `${resolve(file)}.partial`;
  try {
    await copyContents(ROOT, join(stage, ARCHIVE_DIRECTORY));
    await stageRuntime(join(stage, ARCHIVE_DIRECTORY));
    await mkdir(dirname(partial), { recursive: true });
    const options = ["--use-compress-program", COMPRESSOR, "--owner=0", "--group=0", "--numeric-owner"];
    await promisify(execFile)("tar", ["--create", "--file", partial, ...options, ARCHIVE_DIRECTORY], {
      cwd: stage,
    });
    const { size } = await stat(partial);
    if (size > MAX_BYTES) throw new Error(`The archive would take ${size} bytes; the limit is ${MAX_BYTES}.`);
    await rename(partial, file);
    return size;
  } finally {
    await Promise.all([stage, partial].map((path) => rm(path, { recursive: true, force: true })));
  }
}
