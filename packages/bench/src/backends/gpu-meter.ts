import type { Counters } from "./generator.js";

type WebGpuClasses = Pick<typeof globalThis, "GPUDevice" | "GPUBuffer" | "GPUComputePassEncoder">;

/** Patches the WebGPU API of this process or page to count dispatches, bytes read and peak buffer bytes. */
export function instrumentWebGpu({
  GPUDevice,
  GPUBuffer,
  GPUComputePassEncoder,
}: WebGpuClasses): () => Counters {
  const counters = { dispatches: 0, bytesRead: 0, peakGpuBytes: 0 };
  const live = new WeakSet<GPUBuffer>();
  let liveBytes = 0;

  const { dispatchWorkgroups, dispatchWorkgroupsIndirect } = GPUComputePassEncoder.prototype;
  GPUComputePassEncoder.prototype.dispatchWorkgroups = function (...grid) {
    counters.dispatches++;
    return dispatchWorkgroups.apply(this, grid);
  };
  GPUComputePassEncoder.prototype.dispatchWorkgroupsIndirect = function (...args) {
    counters.dispatches++;
    return dispatchWorkgroupsIndirect.apply(this, args);
  };

  const { createBuffer } = GPUDevice.prototype;
  GPUDevice.prototype.createBuffer = function (descriptor) {
    const buffer = createBuffer.call(this, descriptor);
    live.add(buffer);
    liveBytes += buffer.size;
    counters.peakGpuBytes = Math.max(counters.peakGpuBytes, liveBytes);
    return buffer;
  };

  const { destroy, mapAsync } = GPUBuffer.prototype;
  GPUBuffer.prototype.destroy = function () {
    if (live.delete(this)) liveBytes -= this.size;
    return destroy.call(this);
  };
  GPUBuffer.prototype.mapAsync = function (mode, offset = 0, requestedSize?: number) {
    const size = requestedSize ?? this.size - offset;
    counters.bytesRead += size;
    return mapAsync.call(this, mode, offset, size);
  };
  return () => ({ ...counters });
}
