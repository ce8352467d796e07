import {
  CAUSAL_CONV_WITH_STATE,
  elementCount,
  GATED_RMS_NORM,
  GraphBuilder,
  hostTensor,
  LINEAR_ATTENTION,
  LINEAR_ATTENTION_GATE,
  LP_NORMALIZATION,
} from "@longspan/ir";
import { Random } from "@longspan/testing";

export const VOCAB_SIZE = 32;
const HIDDEN_SIZE = 32;
const [KEY_HEADS, VALUE_HEADS, KEY_HEAD_SIZE, VALUE_HEAD_SIZE] = [2, 4, 3, 8];

/**
 * A Qwen3.5 linear layer and an LFM2 convolution layer, each with its MLP.
 * - `checkpoint`: transformers' L2 norm, and a and b in another weight format, as after quantization.
 * - `export`: the nodes of onnxruntime-genai's model builder.
 * - `exposed`: like `export`, but a node reads each present state, which prevents fusion and updates in place.
 */
export function buildRecurrentDecoder(form: "checkpoint" | "export" | "exposed") {
  const random = new Random(5);
  const g = new GraphBuilder();
  const { op } = g;
  const presents = new Map();
  const addWeight = (shape, { dtype = "float32", scale = 1, offset = 0 } = {}) =>
    g.constant(
      hostTensor(
        dtype,
        shape,
        random.floats(elementCount(shape), scale).map((x) => x + offset),
      ),
    );
  const project = (x, width, dtype = "float32") =>
    op.MatMul(x, op.Cast(addWeight([HIDDEN_SIZE, width], { dtype, scale: 0.3 }), { to: "float32" }));
  const transpose = (x) => op.Transpose(x, { perm: [0, 2, 1] });
  const normalize = (x) =>
    op.SimplifiedLayerNormalization(x, addWeight([HIDDEN_SIZE]), { axis: -1, epsilon: 1e-5 });

  const callWithState = (signature, inputs, stateShape, attributes) => {
    const name = `${presents.size}.state`;
    const past_state = g.input(`past.${name}`, "float32", ["batch", ...stateShape]);
    const [output, present] = g.callOperator(signature, { ...inputs, past_state }, { attributes });
    presents.set(`present.${name}`, form === "exposed" ? op.Identity(present) : present);
    return output;
  };

  const normalizeHeads = (x) => {
    const heads = op.Reshape(x, [0, 0, KEY_HEADS, KEY_HEAD_SIZE]);
    // The epsilon is large enough for the logits to show it.
    const normalized =
      form === "checkpoint"
        ? op.Div(heads, op.Sqrt(op.Add(op.ReduceSum(op.Mul(heads, heads), [-1], { keepdims: 1 }), 0.05)))
        : g.callOperator(LP_NORMALIZATION, { x: heads })[0];
    return op.Reshape(normalized, [0, 0, KEY_HEADS * KEY_HEAD_SIZE]);
  };

  const buildGatedDeltaNet = (x) => {
    const widths = [KEY_HEADS * KEY_HEAD_SIZE, KEY_HEADS * KEY_HEAD_SIZE, VALUE_HEADS * VALUE_HEAD_SIZE];
    const channelCount = widths[0] + widths[1] + widths[2];
    const [qkv, gate] = [project(x, channelCount), project(x, widths[2])];
    const [b, a] = [0, 1].map(() => project(x, VALUE_HEADS, form === "checkpoint" ? "float16" : "float32"));
    const convInputs = { input: transpose(qkv), weight: addWeight([channelCount, 1, 4]) };
    const mixed = callWithState(CAUSAL_CONV_WITH_STATE, convInputs, [channelCount, 3], {
      activation: "silu",
    });
    const [q, k, value] = op.Split(transpose(mixed), widths, { axis: -1 });
    const [decay, beta] = g.callOperator(LINEAR_ATTENTION_GATE, {
      a,
      b,
      dt_bias: addWeight([VALUE_HEADS]),
      decay_scale: addWeight([VALUE_HEADS], { scale: 0.1, offset: -0.12 }),
    });
    const query = form === "checkpoint" ? normalizeHeads(q) : op.Mul(normalizeHeads(q), 0.4);
    const output = callWithState(
      LINEAR_ATTENTION,
      { query, key: normalizeHeads(k), value, decay, beta },
      [VALUE_HEADS, KEY_HEAD_SIZE, VALUE_HEAD_SIZE],
      { q_num_heads: KEY_HEADS, kv_num_heads: VALUE_HEADS, scale: form === "checkpoint" ? 0 : 1 },
    );
    const normInputs = { x: output, scale: addWeight([VALUE_HEAD_SIZE]), gate };
    return g.callOperator(GATED_RMS_NORM, normInputs, { attributes: { epsilon: 0.01 } })[0];
  };

  const buildShortConv = (x) => {
    const convolve = (input) => {
      const inputs = { input, weight: addWeight([HIDDEN_SIZE, 1, 3]), bias: addWeight([HIDDEN_SIZE]) };
      return callWithState(CAUSAL_CONV_WITH_STATE, inputs, [HIDDEN_SIZE, 2]);
    };
    const projection = project(x, 3 * HIDDEN_SIZE);
    const widths = [HIDDEN_SIZE, HIDDEN_SIZE, HIDDEN_SIZE];
    if (form === "checkpoint") {
      const [b, c, u] = op.Split(projection, widths, { axis: -1 });
      return op.Mul(c, transpose(convolve(transpose(op.Mul(b, u)))));
    }
    const [b, c, u] = op.Split(transpose(projection), widths, { axis: 1 });
    return transpose(op.Mul(c, convolve(op.Mul(b, u))));
  };

  const buildMlp = (x) => {
    const gate = project(x, HIDDEN_SIZE);
    return op.Mul(op.Mul(gate, op.Sigmoid(gate)), project(x, HIDDEN_SIZE));
  };

  let hidden = op.Gather(
    addWeight([VOCAB_SIZE, HIDDEN_SIZE]),
    g.input("input_ids", "int64", ["batch", "tokens"]),
  );
  for (const buildBranch of [buildGatedDeltaNet, buildMlp, buildShortConv, buildMlp])
    hidden = op.Add(hidden, project(buildBranch(normalize(hidden)), HIDDEN_SIZE));
  g.output("logits", project(normalize(hidden), VOCAB_SIZE));
  for (const [name, present] of presents) g.output(name, present);
  return g.model({ opsets: { "": 21, "com.microsoft": 1 } });
}
