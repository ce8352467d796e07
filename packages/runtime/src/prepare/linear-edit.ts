import { isFloat, type Node, type Value } from "@longspan/ir";
import { replaceValues } from "@longspan/rewriter";
import { type Linear, LinearNode } from "../lowering/linear-node.js";

// What the fusions around `LinearNode` share.

/** Skips any casts between float types, which cost nothing here: activations are all f32. */
export function skipFloatCasts(value: Value): Value {
  const source = value.producer?.operator === "Cast" ? value.producer.input(0) : undefined;
  const areFloats = source?.dtype && value.dtype && isFloat(source.dtype) && isFloat(value.dtype);
  return areFloats ? skipFloatCasts(source) : value;
}

/** The node that computes `value`, if nothing but `useCount` inputs depend on it, so that it can be fused. */
export function getFusibleProducer(value: Value | undefined, useCount = 1): Node | undefined {
  if (!value || value.useCount !== useCount || value.isGraphOutput) return undefined;
  return skipFloatCasts(value) === value ? value.producer : getFusibleProducer(value.producer?.input(0));
}

export function getFusibleLinear(value: Value | undefined, useCount = 1): Linear | undefined {
  const node = getFusibleProducer(value, useCount);
  return node instanceof LinearNode ? node.linear : undefined;
}

/** Whether nothing but a bias follows the matmul. */
export function isProjection(linear: Linear | undefined): linear is Linear {
  return linear !== undefined && !linear.activation && !linear.residual;
}

/** Computes `linear` just before `anchor`, in the type of `typeSource`. */
export function insertLinear(anchor: Node, linear: Linear, typeSource: Value): Value {
  const node = new LinearNode(anchor.name || typeSource.name, linear, typeSource.dtype);
  anchor.graph?.insertBefore(anchor, node);
  return node.outputs[0];
}

export function replaceWithLinear(node: Node, linear: Linear): void {
  replaceValues([node.outputs[0]], [insertLinear(node, linear, node.outputs[0])]);
}
