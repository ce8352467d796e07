import { elementCount, encodeModel, hostTensor, loadModel } from "@longspan/ir";
import { expectClose, Random } from "@longspan/testing";
import { runOracle } from "@longspan/testing/oracle";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { useGpu } from "../../test/gpu.js";
import { expectLikeOracle } from "../../test/graphs.js";
import { buildRecurrentDecoder, VOCAB_SIZE } from "../../test/recurrent-decoder.js";
import { createEngine } from "../index.js";

const gpu = useGpu("baseline");

function createFeeds(model, ids, createState = (count) => new Float32Array(count)) {
  const states = model.graph.inputs.slice(1).map(({ name, shape }) => {
    const concreteShape = shape.with(0, 1);
    return [name, hostTensor("float32", concreteShape, createState(elementCount(concreteShape)))];
  });
  return { input_ids: hostTensor("int64", [1, ids.length], ids), ...Object.fromEntries(states) };
}

/** An engine for the saved and reloaded model, and ONNX Runtime's last logits for a whole sequence in one pass. */
async function openEngine(form) {
  const bytes = await encodeModel(buildRecurrentDecoder(form));
  const model = await loadModel(bytes);
  const engine = await createEngine(gpu(), model, { chunkSize: 12, tuning: { packsBatches: true } });
  onTestFinished(() => engine.dispose());
  const computeLogits = async (ids) =>
    (await runOracle(bytes, createFeeds(model, ids))).logits.data.slice(-VOCAB_SIZE);
  return { engine, computeLogits };
}

describe.each(["checkpoint", "export", "exposed"])("recurrent layers in the %s form", (form) => {
  test("give ONNX Runtime's logits in chunked prefill, in decode, and after a rewind and a fork", async () => {
    const { engine, computeLogits } = await openEngine(form);
    const ids = new Random(1).integers(40, VOCAB_SIZE);
    const extendTo = async (cache, length) => {
      const logits = await engine.logits(cache, ids.slice(cache.length, length));
      expectClose(logits, await computeLogits(ids.slice(0, length)), 1e-4);
    };
    const cache = engine.createCache();
    cache.snapshotAt(14);
    for (const length of [27, 28, 29]) await extendTo(cache, length);
    expect(cache.rewind(28)).toBe(28);
    await extendTo(cache, 31);
    await extendTo(cache.fork(14), 16);
    expect(cache.rewind(20)).toBe(14);
    await extendTo(cache, 40);
    expect(cache.rewind(3)).toBe(0);
    await extendTo(cache, 2);
  });

  test("decode a batch, before and after it is packed", async () => {
    const { engine, computeLogits } = await openEngine(form);
    const random = new Random(2);
    const sequences = [1, 5, 14].map((length) => random.integers(length, VOCAB_SIZE));
    const entries = sequences.map(() => ({
      cache: engine.createCache(),
      sampler: engine.createSampler({}, []),
    }));
    for (const [index, { cache }] of entries.entries()) await engine.append(cache, sequences[index]);
    for (let step = 0; step < 7; step++) {
      for (const ids of sequences) ids.push(random.integer(VOCAB_SIZE));
      await engine.step(entries.map((entry, index) => ({ ...entry, ids: sequences[index].slice(-1) })));
    }
    expect(entries[0].cache.batch !== undefined).toBe(form !== "exposed");
    for (const [index, { cache }] of entries.entries()) {
      expect(cache.rewind(cache.length - 1)).toBe(sequences[index].length - 1);
      const logits = await engine.logits(cache, sequences[index].slice(-1));
      expectClose(logits, await computeLogits(sequences[index]), 1e-4);
    }
  });
});

test.each([
  ["checkpoint", 2],
  ["export", 1],
])("in the %s form, no layer takes over 7 dispatches in decode", async (form, projectionCount) => {
  const { engine } = await openEngine(form);
  const submit = vi.spyOn(engine.stepper, "submit");
  await engine.logits(engine.createCache(), [1]);

  const [[plan, { sequences }]] = submit.mock.calls;
  const names = plan
    .bindSequences(sequences)
    .map(({ name }) => (/conv|attention/.test(name) ? name : "matmul"));
  const [input, output] = [new Array(projectionCount).fill("matmul"), ["matmul", "matmul", "matmul"]];
  const qwenLayer = [...input, "causal-conv", "linear-attention", ...output];
  const lfmLayer = ["matmul", "causal-conv", ...output];
  // The first dispatch is the embedding, and the last is the output head.
  expect(names.slice(1, -1)).toEqual([...qwenLayer, ...lfmLayer]);
});

test("a session gives ONNX Runtime's logits and states, from random states", async () => {
  const model = buildRecurrentDecoder("checkpoint");
  const random = new Random(3);
  const feeds = createFeeds(model, random.integers(9, VOCAB_SIZE), (count) => random.floats(count));
  await expectLikeOracle(gpu(), { model, feeds });
});
