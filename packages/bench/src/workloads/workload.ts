import { GraphBuilder, type HostTensor, hostTensor, type Model, type Value } from "@longspan/ir";

/** A graph and its inputs: the same bytes for every backend and for the oracle. */
export interface Workload {
  model: Model;
  feeds: Record<string, HostTensor>;
  /** The inputs that ONNX Runtime reads on the host. The rest are uploaded to the device before timing starts. */
  hostFeeds: string[];
  /** For each output that is updated in place, its input. */
  inPlace: Record<string, string>;
  /** The output that the oracle checks. */
  result: string;
  /** The graph does the work this many times, each on separate data. */
  copyCount: number;
}

/** Adds one copy of the work, and returns its result. */
export type AddWork = (builder: WorkloadBuilder) => Value;

/** A graph builder whose inputs come with their data. Names take the copy's number. */
export class WorkloadBuilder extends GraphBuilder {
  readonly feeds: Workload["feeds"] = {};
  readonly hostFeeds: string[] = [];
  readonly inPlace: Workload["inPlace"] = {};
  copyIndex = 0;

  feed(name: string, tensor: HostTensor): Value {
    const value = this.input(`${name}.${this.copyIndex}`, tensor.dtype, [...tensor.shape]);
    this.feeds[value.name] = tensor;
    return value;
  }

  /** GroupQueryAttention's `seqlens_k` and `total_sequence_length`. */
  feedLengths(total: number): [Value, Value] {
    const totalLength = this.feed("total_sequence_length", hostTensor("int32", [1], [total]));
    this.hostFeeds.push(totalLength.name);
    return [this.feed("seqlens_k", hostTensor("int32", [1], [total - 1])), totalLength];
  }

  /** Makes `present` an output in a new buffer. */
  addPresentOutput(present: Value, past: Value): Value {
    return this.output(`present_${past.name}`, present, past.dtype);
  }

  /** Makes `present` an output in the buffer of `past`. */
  addInPlaceOutput(present: Value, past: Value): void {
    this.inPlace[this.addPresentOutput(present, past).name] = past.name;
  }
}

/** Copies keep a small kernel's data out of the cache, and spread the cost of a call over several kernels. */
export function buildWorkload(addWork: AddWork, copyCount: number): Workload {
  const builder = new WorkloadBuilder();
  for (builder.copyIndex = 0; builder.copyIndex < copyCount; builder.copyIndex++) {
    builder.output(`result.${builder.copyIndex}`, addWork(builder));
  }
  const { feeds, hostFeeds, inPlace } = builder;
  return { model: builder.model(), feeds, hostFeeds, inPlace, result: "result.0", copyCount };
}
