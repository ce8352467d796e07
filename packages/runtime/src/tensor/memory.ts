import { roundUp } from "@longspan/kernels-webgpu";
import { getStoredByteLength, type StorageType, type TensorType } from "./storage.js";

/** A region of device memory. A temporary gets its buffer only once the plan is complete. */
export class Allocation {
  /** Set when this is a sub-allocation of another one. */
  parentView: BufferView | undefined;
  /** The first and last steps of the plan that use it. */
  firstUse = Number.POSITIVE_INFINITY;
  lastUse = Number.NEGATIVE_INFINITY;

  constructor(
    readonly byteLength: number,
    public buffer?: GPUBuffer,
  ) {}
}

export interface BufferView {
  readonly allocation: Allocation;
  readonly offset: number;
  readonly byteLength: number;
}

export interface DeviceTensor extends TensorType, BufferView {
  readonly storage: StorageType;
}

/** All of `buffer`, or a new temporary of that many bytes. */
export function createBufferView(source: GPUBuffer | number): BufferView {
  const allocation =
    typeof source === "number" ? new Allocation(getPaddedSize(source)) : new Allocation(source.size, source);
  return { allocation, offset: 0, byteLength: typeof source === "number" ? source : source.size };
}

export function createDeviceTensor(
  { dtype, shape }: TensorType,
  storage: StorageType,
  buffer?: GPUBuffer,
): DeviceTensor {
  const byteLength = getStoredByteLength({ dtype, shape }, storage);
  return { dtype, shape, storage, ...createBufferView(buffer ?? byteLength), byteLength };
}

/** `count` indices of the first axis from `start` on. To be bound, it must begin at a multiple of 256 bytes. */
export function sliceOuterAxis(tensor: DeviceTensor, start: number, count: number): DeviceTensor {
  const strideBytes = tensor.byteLength / tensor.shape[0];
  const shape = [count, ...tensor.shape.slice(1)];
  return { ...tensor, shape, offset: tensor.offset + start * strideBytes, byteLength: count * strideBytes };
}

/** The same bytes, as a view of the root allocation that contains them. */
export function getRootView(view: BufferView): BufferView {
  const { parentView } = view.allocation;
  return parentView
    ? getRootView({ ...parentView, offset: parentView.offset + view.offset, byteLength: view.byteLength })
    : view;
}

export function getBinding(view: BufferView): Required<GPUBufferBinding> {
  const { allocation, offset, byteLength } = getRootView(view);
  return { buffer: allocation.buffer as GPUBuffer, offset, size: getPaddedSize(byteLength) };
}

/** Kernels take up to 16 bytes at a time, and WebGPU has no empty binding. */
function getPaddedSize(byteLength: number): number {
  return roundUp(Math.max(byteLength, 1), 16);
}
