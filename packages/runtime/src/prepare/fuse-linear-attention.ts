import {
  concatSources,
  elementCount,
  isSameShape,
  type Node,
  Tensor,
  toNumbers,
  type Value,
} from "@longspan/ir";
import { linearAttention } from "@longspan/kernels-webgpu";
import { weightView } from "@longspan/rewriter";
import { readGatedNorm } from "../lowering/gated-rms-norm.js";
import { readLinearAttention } from "../lowering/linear-attention.js";
import { getFusibleProducer, skipFloatCasts } from "./linear-edit.js";
import { getSoleConsumer, getStaticSize, replaceWithRecurrentNode, traceColumns } from "./recurrent-edit.js";

/**
 * LinearAttention with whichever of these surround it: the Split of Q, K and V, the L2 norms of Q and K, a constant
 * factor of Q, LinearAttentionGate and GatedRMSNorm.
 */
export function fuseLinearAttention(node: Node): void {
  if (node.operator !== "com.microsoft.LinearAttention" || node.outputs[1]?.useCount) return;
  const getWidth = (name: string): number => getStaticSize(node.input(name));
  const activationNames = ["query", "key", "value", "decay", "beta"].filter((name) =>
    node.optionalInput(name),
  );
  if (activationNames.map(getWidth).some(Number.isNaN)) return;
  const { options, stateShape } = readLinearAttention(node, getWidth);
  const { queryHeadCount, valueHeadCount, keyHeadSize, valueHeadSize } = options;

  const scaled = matchScalarProduct(node.input("query"));
  const [query, key] = [scaled?.x ?? node.input("query"), node.input("key")];
  const [queryNorm, keyNorm] = [query, key].map((value) => matchHeadL2Norm(value, keyHeadSize));
  const hasL2Norms = queryNorm && keyNorm && queryNorm.epsilon === keyNorm.epsilon;
  const qkv = [...(hasL2Norms ? [queryNorm.x, keyNorm.x] : [query, key]), node.input("value")];
  const packed = matchPackedSource(qkv);
  const gates = options.decay === "head" ? matchGates(node, options.beta !== undefined) : undefined;
  const consumer = getSoleConsumer(node.outputs[0]);
  const hasNorm =
    consumer?.operator === "com.microsoft.GatedRMSNorm" &&
    consumer.input("x") === node.outputs[0] &&
    getStaticSize(consumer.input("scale")) === valueHeadSize;
  const norm = hasNorm ? consumer : undefined;

  const fusedOptions = {
    ...options,
    scale: (options.scale ?? 1) * (scaled?.factor ?? 1),
    packedQkv: packed !== undefined,
    l2Norm: hasL2Norms ? { epsilon: keyNorm.epsilon } : undefined,
    activatesGates: gates !== undefined,
  };
  const gatedNorm = norm && readGatedNorm(norm);
  replaceWithRecurrentNode(node, norm ?? node, {
    activations: packed ? { query: packed } : { query: qkv[0], key: qkv[1], value: qkv[2] },
    views: {
      decay: options.decay && traceColumns(gates?.a ?? node.input("decay")),
      beta: options.beta && traceColumns(gates?.b ?? node.input("beta")),
      gate: norm && traceColumns(norm.input("gate")),
    },
    parameters: {
      gateParameters: gates && node.graph?.addInitializer("gate_parameters", gates.parameters),
      gamma: norm?.input("scale"),
    },
    outputWidth: Math.max(queryHeadCount, valueHeadCount) * valueHeadSize,
    stateShape,
    createProgram: (context, sizes, { gate, ...columns }) =>
      context.program(linearAttention, {
        ...fusedOptions,
        ...sizes,
        columns,
        outputNorm: gatedNorm && { ...gatedNorm, gateColumns: gate },
      }),
  });
}

/** The tensor that is exactly the concatenation of `segments`. */
function matchPackedSource(segments: readonly Value[]): Value | undefined {
  const source = traceColumns(segments[0])?.source;
  let width = 0;
  for (const segment of segments) {
    const view = traceColumns(segment);
    if (view?.source !== source || view?.offset !== width) return undefined;
    width += getStaticSize(segment);
  }
  return source && getStaticSize(source) === width ? source : undefined;
}

/** The inputs of the LinearAttentionGate that computes the attention's gates, with [dt_bias | decay_scale]. */
function matchGates(
  attention: Node,
  hasBeta: boolean,
): { a: Value; b?: Value; parameters: Tensor } | undefined {
  const decay = skipFloatCasts(attention.input("decay"));
  const gate = decay.producer;
  if (gate?.operator !== "com.microsoft.LinearAttentionGate" || decay !== gate.outputs[0]) return undefined;
  if (hasBeta && skipFloatCasts(attention.input("beta")) !== gate.outputs[1]) return undefined;
  const [dtBias, decayScale] = ["dt_bias", "decay_scale"].map((name) => weightView(gate.input(name))?.tensor);
  if (!dtBias || dtBias.dtype !== decayScale?.dtype) return undefined;
  const source = concatSources([dtBias.source, decayScale.source]);
  const parameters = new Tensor(dtBias.dtype, [2 * elementCount(dtBias.shape)], source);
  return { a: gate.input("a"), b: gate.optionalInput("b"), parameters };
}

/** Reshape(l2Norm(Reshape(x))), where the inner Reshape makes the last axis one head and the outer one undoes it. */
function matchHeadL2Norm(value: Value, headSize: number): { x: Value; epsilon: number } | undefined {
  const merge = getFusibleProducer(value);
  const norm = merge?.operator === "Reshape" ? matchL2Norm(merge.input(0)) : undefined;
  const split = norm?.x.producer;
  if (!norm || split?.operator !== "Reshape" || getStaticSize(norm.x) !== headSize) return undefined;
  return isSameShape(split.input(0).shape, value.shape) ? { ...norm, x: split.input(0) } : undefined;
}

/** LpNormalization with p = 2, or x / Sqrt(ReduceSum(x · x) + epsilon), over the last axis. */
function matchL2Norm(value: Value): { x: Value; epsilon: number } | undefined {
  const node = getFusibleProducer(value);
  if (node?.operator !== "LpNormalization" && node?.operator !== "Div") return undefined;
  const x = node.input(0);
  const isLastAxis = (axis: number | undefined): boolean =>
    axis === -1 || axis === (x.shape?.length ?? 0) - 1;
  if (node.operator === "LpNormalization")
    return node.int("p", 2) === 2 && isLastAxis(node.int("axis", -1)) ? { x, epsilon: 0 } : undefined;

  const root = matchProducer(node.input(1), "Sqrt");
  const add = matchProducer(root?.input(0), "Add");
  const sum = matchProducer(add?.input(0), "ReduceSum");
  const square = matchProducer(sum?.input(0), "Mul");
  const epsilon = readScalar(add?.input(1));
  const isNorm =
    square?.inputs.every((input) => input === x) &&
    sum?.int("keepdims", 1) === 1 &&
    isLastAxis(readScalar(sum.optionalInput("axes")));
  return isNorm && epsilon !== undefined ? { x, epsilon } : undefined;
}

/** Mul(x, constant scalar) */
function matchScalarProduct(value: Value): { x: Value; factor: number } | undefined {
  const node = matchProducer(value, "Mul");
  const factor = readScalar(node?.input(1));
  const isMatch = node && factor !== undefined && isSameShape(node.input(0).shape, value.shape);
  return isMatch ? { x: node.input(0), factor } : undefined;
}

function matchProducer(value: Value | undefined, operator: string): Node | undefined {
  const node = getFusibleProducer(value);
  return node?.operator === operator ? node : undefined;
}

function readScalar(value: Value | undefined): number | undefined {
  const constant = value?.constant;
  return constant?.data.length === 1 ? toNumbers(constant)[0] : undefined;
}
