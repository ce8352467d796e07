import { computeStrides, hostTensor, transposePerm } from "@longspan/ir";
import type { Lowering } from "../plan/lowering.js";
import { copyToOutput, getAxis, preservesElementCount } from "./basic.js";
import { defineOnnxOperators } from "./define-operator.js";
import { emitBroadcast, emitMap, getBroadcastView, getContiguousView } from "./views.js";

// Operators that only move elements.

const transpose: Lowering = {
  lower(context) {
    const { shape } = context.inputType("x");
    const perm = transposePerm(context.node, context.inputs);
    const moved = perm.filter((axis) => shape[axis] !== 1);
    if (moved.every((axis, index) => index === 0 || axis > moved[index - 1])) return context.forward();
    const strides = computeStrides(shape);
    copyToOutput(context, { tensor: context.input("x"), strides: perm.map((axis) => strides[axis]) });
  },
};

const split: Lowering = {
  needsValues: ["split"],
  lower(context) {
    const axis = getAxis(context, 0);
    const fullView = getContiguousView(context.input("x"));
    let offset = 0;
    for (const index of context.outputs.keys()) {
      copyToOutput(context, { ...fullView, offset }, index);
      offset += context.outputType(index).shape[axis] * fullView.strides[axis];
    }
  },
};

const concat: Lowering = {
  lower(context) {
    const axis = getAxis(context);
    const fullView = getContiguousView(context.output());
    let offset = 0;
    for (const index of context.inputs.keys()) {
      const input = context.input(index);
      emitMap(context, "Identity", input.shape, [getContiguousView(input)], { ...fullView, offset });
      offset += input.shape[axis] * fullView.strides[axis];
    }
  },
};

const expand: Lowering = {
  needsValues: ["shape"],
  lower(context) {
    if (preservesElementCount(context)) context.forward();
    else copyToOutput(context, getBroadcastView(context.input("x"), context.outputType().shape));
  },
};

const tile: Lowering = {
  needsValues: ["repeats"],
  lower(context) {
    const x = context.input("x");
    const y = context.output();
    // Each axis becomes two: the repeat, which does not move in x, and the position within it.
    const shape = x.shape.flatMap((size, axis) => [y.shape[axis] / size, size]);
    const strides = computeStrides(x.shape).flatMap((stride) => [0, stride]);
    emitMap(context, "Identity", shape, [{ tensor: x, strides }], getContiguousView({ ...y, shape }));
  },
};

const constantOfShape: Lowering = {
  needsValues: ["shape"],
  lower(context) {
    const fillValue = context.node.attributes.has("value") ? context.node.tensor("value").host : undefined;
    const value = context.constant({ ...(fillValue ?? hostTensor("float32", [], [0])), shape: [] });
    emitBroadcast(context, "Identity", [value], context.output());
  },
};

export const movementOperators = defineOnnxOperators({
  Transpose: transpose,
  Split: split,
  Concat: concat,
  Expand: expand,
  Tile: tile,
  ConstantOfShape: constantOfShape,
});
