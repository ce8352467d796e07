// Validates shaders with naga, the compiler of Firefox and wgpu. The tests write them to LONGSPAN_SHADER_DIRECTORY.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const [directory] = process.argv.slice(2);
const staging = mkdtempSync(join(tmpdir(), "longspan-shaders-"));
const names = readdirSync(directory).filter((name) => {
  const source = readFileSync(join(directory, name), "utf8");
  // Subgroup matrices are Dawn's own extension. naga has the subgroup functions, but not their directives.
  if (source.includes("enable chromium_")) return false;
  writeFileSync(
    join(staging, name),
    source.replace(/enable subgroups;|diagnostic\(off, ?subgroup_uniformity\);/g, ""),
  );
  return true;
});
if (names.length === 0) throw new Error(`${directory} contains no shader.`);

const { status, error } = spawnSync("naga", ["--bulk-validate", ...names], {
  cwd: staging,
  stdio: "inherit",
});
rmSync(staging, { recursive: true });
if (error) throw error;
if (status !== 0) process.exit(1);
console.log(`naga accepts ${names.length} shaders.`);
