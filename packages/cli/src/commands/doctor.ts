import type { FeatureStatus, KernelChoices } from "@longspan/runtime";
import type { Command } from "commander";
import { createJsonOption, formatTable, type JsonFlag, log, printResult } from "../common/output.js";

interface Report {
  node: string;
  platform: string;
  adapter: {
    name: string;
    vendor: string;
    driver: string;
    kind: "hardware" | "software";
    subgroupSizes?: [number, number];
    features: string[];
    limits: Record<string, number>;
  } | null;
  /** What a model uses by default, and why. */
  kernels?: KernelChoices;
  /** What to install, if there is no adapter. */
  hint?: string;
}

const LIMITS = [
  "maxBufferSize",
  "maxStorageBufferBindingSize",
  "maxStorageBuffersPerShaderStage",
  "maxComputeWorkgroupStorageSize",
  "maxComputeInvocationsPerWorkgroup",
  "maxComputeWorkgroupsPerDimension",
] as const;

export function register(program: Command): void {
  program
    .command("doctor")
    .description("show the WebGPU adapter and the kernels chosen for it, or what to install if there is none")
    .addOption(createJsonOption())
    .action(runDoctor);
}

async function runDoctor(flags: JsonFlag): Promise<void> {
  const { findAdapter, getNoAdapterHint } = await import("@longspan/runtime/node");
  const found = await findAdapter();
  const report: Report = {
    node: process.version,
    platform: `${process.platform} ${process.arch}`,
    adapter: found ? describeAdapter(found.adapter) : null,
    kernels: found && (await describeKernels()),
    hint: found ? undefined : getNoAdapterHint(),
  };
  printResult(flags, report, formatReport);
  if (found) return;
  log(`error [no-adapter]: No WebGPU adapter was found.\n  ${report.hint}`);
  process.exitCode = 1;
}

async function describeKernels(): Promise<Report["kernels"]> {
  const [{ describeKernelChoices }, { openGpu }] = await Promise.all([
    import("@longspan/runtime"),
    import("@longspan/runtime/node"),
  ]);
  const gpu = await openGpu({ log() {} });
  try {
    return await describeKernelChoices(gpu);
  } finally {
    gpu.dispose();
  }
}

function describeAdapter({ info, features, limits }: GPUAdapter): Report["adapter"] {
  const { subgroupMinSize, subgroupMaxSize } = info;
  const hasSubgroups = features.has("subgroups") && subgroupMinSize && subgroupMaxSize;
  return {
    name: info.device,
    vendor: info.vendor,
    driver: info.description,
    kind: info.isFallbackAdapter ? "software" : "hardware",
    subgroupSizes: hasSubgroups ? [subgroupMinSize, subgroupMaxSize] : undefined,
    features: [...features].sort(),
    limits: Object.fromEntries(LIMITS.map((name) => [name, limits[name]])),
  };
}

function formatReport({ node, platform, adapter, kernels }: Report): string[] {
  const system = ["Node", `${node} on ${platform}`];
  if (!adapter || !kernels) return formatTable([system, ["Adapter", "none"]]);
  const formatStatus = ({ isUsed, reason }: FeatureStatus): string => `${isUsed ? "on" : "off"}. ${reason}`;
  return formatTable([
    system,
    ["Adapter", `${adapter.name} (${adapter.vendor})`],
    ["Driver", adapter.driver],
    ["Kind", adapter.kind === "software" ? "software, far slower than a GPU" : adapter.kind],
    ["Subgroup size", [...new Set(adapter.subgroupSizes)].join(" to ") || "no subgroups"],
    ["Subgroup kernels", formatStatus(kernels.subgroups)],
    ["Subgroup matrices", formatStatus(kernels.subgroupMatrices)],
    ["Background tuning", formatStatus(kernels.backgroundTuning)],
    ...Object.entries(kernels.tuned).map(([key, config], index) => [
      index === 0 ? "Tuned" : "",
      `${key}: ${Object.values(config).join(" ")}`,
    ]),
    ...Object.entries(adapter.limits),
    ...adapter.features.map((feature, index) => [index === 0 ? "Features" : "", feature]),
  ]);
}
