import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { globals } from "webgpu";
import { deviceRequest } from "../../../packages/kernels-webgpu/src/core/profile.js";
import {
  findAdapter,
  getNoAdapterHint,
  type NodeAdapter,
} from "../../../packages/runtime/src/node/find-adapter.js";
import { throttlePolling } from "../../../packages/runtime/src/node/throttle-polling.js";

export const { GPUBufferUsage, GPUMapMode } = globals as Pick<
  typeof globalThis,
  "GPUBufferUsage" | "GPUMapMode"
>;

/**
 * - `full`: every optional feature that Longspan uses, and the adapter's maximum limits.
 * - `wide-subgroups`: the same, with lavapipe's subgroups at 16 lanes instead of 8.
 * - `baseline`: no optional feature, and default limits.
 */
export const DEVICE_KINDS = ["full", "wide-subgroups", "baseline"] as const;
export type DeviceKind = (typeof DEVICE_KINDS)[number];

const instances = new WeakMap<GPUDevice, NodeAdapter>();

/** A new device. Destroy it when done. */
export async function openDevice(kind: DeviceKind = "full"): Promise<GPUDevice> {
  process.env.LP_NATIVE_VECTOR_WIDTH = kind === "wide-subgroups" ? "512" : "256";
  const found = await findAdapter();
  if (!found) throw new Error(`The tests need a WebGPU adapter. ${getNoAdapterHint()}`);
  const { adapter } = found;
  const device = await adapter.requestDevice(kind === "baseline" ? {} : deviceRequest(adapter));
  instances.set(device, found);
  if (process.env.LONGSPAN_SHADER_DIRECTORY) dumpShaders(device, process.env.LONGSPAN_SHADER_DIRECTORY);
  return device;
}

/** Writes each shader that the device compiles to a file named by its kernel and its hash. */
function dumpShaders(device: GPUDevice, directory: string): void {
  mkdirSync(directory, { recursive: true });
  const createShaderModule = device.createShaderModule.bind(device);
  device.createShaderModule = (descriptor) => {
    const hash = createHash("sha256").update(descriptor.code).digest("hex").slice(0, 12);
    if (descriptor.label) writeFileSync(join(directory, `${descriptor.label}-${hash}.wgsl`), descriptor.code);
    return createShaderModule(descriptor);
  };
}

export function getAdapterInfo(device: GPUDevice): GPUAdapterInfo | undefined {
  return instances.get(device)?.adapter.info;
}

/** A storage buffer that holds `data`, padded with zeros to a multiple of 16 bytes. */
export function uploadBuffer(device: GPUDevice, data: ArrayBufferView): GPUBuffer {
  const buffer = device.createBuffer({
    size: Math.max(1, Math.ceil(data.byteLength / 16)) * 16,
    usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST,
    mappedAtCreation: true,
  });
  new Uint8Array(buffer.getMappedRange()).set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
  buffer.unmap();
  return buffer;
}

/** A storage buffer of 0xff bytes: NaN in every float type, so that a value never written shows. */
export function createPoisonedBuffer(device: GPUDevice, bytes: number): GPUBuffer {
  return uploadBuffer(device, new Uint8Array(Math.ceil(bytes / 16) * 16).fill(0xff));
}

export async function downloadBuffer(device: GPUDevice, buffer: GPUBuffer): Promise<ArrayBuffer> {
  const staging = device.createBuffer({
    size: buffer.size,
    usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST,
  });
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(buffer, 0, staging, 0, buffer.size);
  device.queue.submit([encoder.finish()]);
  await throttlePolling(staging.mapAsync(GPUMapMode.READ));
  const bytes = staging.getMappedRange().slice(0);
  staging.destroy();
  return bytes;
}

/** Runs one compute pass to its end, and throws any validation error that `record` causes. */
export async function submitPass(
  device: GPUDevice,
  record: (pass: GPUComputePassEncoder) => void,
): Promise<void> {
  device.pushErrorScope("validation");
  let error: Promise<GPUError | null>;
  try {
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    record(pass);
    pass.end();
    device.queue.submit([encoder.finish()]);
  } finally {
    error = device.popErrorScope();
  }
  const message = (await error)?.message;
  if (message) throw new Error(message);
  await throttlePolling(device.queue.onSubmittedWorkDone());
}
