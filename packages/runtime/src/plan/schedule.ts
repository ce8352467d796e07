import { elementCount, type HostTensor, ModelError, type Node, type Value } from "@longspan/ir";
import { convertFloats, type Program } from "@longspan/kernels-webgpu";
import {
  type BufferView,
  createBufferView,
  createDeviceTensor,
  type DeviceTensor,
} from "../tensor/memory.js";
import { getNativeStorage, isFloatStorage, type StorageType } from "../tensor/storage.js";
import type { DeviceWeights } from "../weights/weights.js";
import { HostProgram, type HostSlot } from "./host-program.js";
import type { PlannedValue } from "./planned-value.js";
import type { ProgramCache } from "./program-cache.js";

export type OperandViews<Operand extends string = string> = { readonly [Name in Operand]?: BufferView };

/** What a plan will do, as data: nothing here touches the device. */
export class Schedule {
  readonly host = new HostProgram();
  readonly steps: { program: Program; operands: OperandViews }[] = [];
  /** The values that the outputs depend on. */
  readonly needed = new Set<Value | undefined>();
  /** Written before every run. */
  readonly uploads: { slot: HostSlot; target: DeviceTensor }[] = [];
  /** Written once. */
  readonly constants: { value: HostTensor; target: DeviceTensor }[] = [];
  /** For each node that computes int64 values in 32 bits, a word that its kernels set if one does not fit. */
  readonly overflowFlags = new Map<Node, DeviceTensor>();

  constructor(
    readonly weights: DeviceWeights,
    readonly programs: ProgramCache,
  ) {}

  emit<Operand extends string>(program: Program<Operand>, operands: OperandViews<NoInfer<Operand>>): void {
    const scratch = program.scratchBytes > 0 ? createBufferView(program.scratchBytes) : undefined;
    this.steps.push({ program, operands: { ...operands, scratch } });
  }

  /** Drops each step whose program an earlier one has. The remaining steps serve only to compile the kernels. */
  keepDistinctPrograms(): void {
    const steps = new Map(this.steps.splice(0).map((step) => [step.program, step]));
    for (const step of steps.values()) this.steps.push(step);
  }

  /** The value on the device, uploaded or converted if it is not there in this storage yet. */
  toDevice(value: PlannedValue, storage: StorageType): DeviceTensor {
    const tensor = value.copies.get(storage) ?? this.#createDeviceCopy(value, storage);
    value.copies.set(storage, tensor);
    return { ...tensor, dtype: value.dtype, shape: value.shape };
  }

  #createDeviceCopy(value: PlannedValue, storage: StorageType): DeviceTensor {
    if (value.weight) return this.weights.getOrCreateTensor(value.weight, storage);
    const target = createDeviceTensor(value, storage);
    const nativeStorage = getNativeStorage(value.dtype);
    if (value.constant) {
      this.constants.push({ value: value.constant, target });
    } else if (value.slot && (storage === nativeStorage || !isFloatStorage(nativeStorage))) {
      this.uploads.push({ slot: value.slot, target });
    } else {
      const [source] = value.slot ? [this.toDevice(value, nativeStorage)] : value.copies.values();
      if (!isFloatStorage(source.storage) || !isFloatStorage(storage)) {
        throw new ModelError("unsupported-feature", {
          problem: `A computed ${value.dtype} tensor cannot pass between a quantized cache and an ordinary operator.`,
        });
      }
      const count = elementCount(value.shape);
      this.emit(convertFloats({ from: source.storage, to: storage, count }), { x: source, y: target });
    }
    return target;
  }
}
