import type { Graph } from "../graph/graph.js";
import { getOpType, OPS, type OpName, type OpSchema } from "../schema/op-table.js";
import type { DataType } from "../tensor/data-type.js";
import type { HostTensor } from "../tensor/host-tensor.js";
import type { Tensor } from "../tensor/tensor.js";

/** What each type of attribute may be written as. */
export interface AttributeLiterals {
  int: number | bigint | boolean;
  float: number;
  string: string;
  ints: readonly number[];
  floats: readonly number[];
  tensor: Tensor | HostTensor;
  graph: Graph;
  dtype: DataType | number;
}

/** What the last argument of a call may hold besides attributes. */
export interface CallOptions {
  /** The node's name. */
  name?: string;
  /** The number of outputs, or their names; "" omits one. */
  outputs?: number | readonly string[];
}

export type OpOptions<Schema extends OpSchema, Extra> = CallOptions &
  (Schema extends { attributes: infer Types extends NonNullable<OpSchema["attributes"]> }
    ? { [Name in keyof Types]?: AttributeLiterals[Types[Name]] | Extra }
    : unknown);

export type OpArguments<Names, In, Last> = Names extends readonly [infer Name, ...infer Rest]
  ? Name extends `...${string}`
    ? In[] | [...In[], Last]
    : Name extends `${string}?`
      ?
          | (Rest extends readonly `${string}?`[] ? [Last?] : never)
          | [In | undefined, ...OpArguments<Rest, In, Last>]
      : [In, ...OpArguments<Rest, In, Last>]
  : [Last?];

/**
 * A function for each operator: its inputs in order, then an optional object of attributes. They take `In` and give
 * `Out`; `Extra` is allowed as any attribute's value.
 */
export type Ops<In, Out, Extra = never> = {
  readonly [Name in OpName]: (
    ...args: OpArguments<(typeof OPS)[Name]["inputs"], In, OpOptions<(typeof OPS)[Name], Extra>>
  ) => (typeof OPS)[Name] extends { outputs: number } ? Out[] : Out;
};

/** A call of one of the `Ops`, with its arguments parsed. */
export interface OpCall<In> extends CallOptions {
  opType: string;
  domain: string;
  schema: OpSchema;
  inputs: (In | undefined)[];
  /** Attributes set to undefined are omitted. */
  attributes: Record<string, unknown>;
}

/** Makes `Ops` over any kind of value. `call` returns all the outputs. Inputs must not be plain objects, except HostTensors. */
export function createOps<In, Out, Extra = never>(
  call: (op: OpCall<In>) => readonly Out[],
): Ops<In, Out, Extra> {
  const entries = Object.entries<OpSchema>(OPS).map(([opName, schema]) => {
    const invoke = (...args: unknown[]): Out | readonly Out[] => {
      const { name, outputs, ...provided } = (isOptions(args.at(-1)) ? args.pop() : {}) as CallOptions;
      const attributes = Object.fromEntries(
        Object.entries(provided).filter(([, value]) => value !== undefined),
      );
      const inputs = args.slice(0, args.findLastIndex((input) => input !== undefined) + 1) as (
        | In
        | undefined
      )[];
      const opType = getOpType(opName as OpName);
      const results = call({
        opType,
        domain: schema.domain ?? "",
        schema,
        inputs,
        attributes,
        name,
        outputs,
      });
      return schema.outputs === undefined ? results[0] : results;
    };
    return [opName, invoke];
  });
  return Object.fromEntries(entries);
}

function isOptions(argument: unknown): boolean {
  const isPlain = argument instanceof Object && Object.getPrototypeOf(argument) === Object.prototype;
  return isPlain && !("dtype" in argument);
}
