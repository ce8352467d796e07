import { GraphBuilder } from "@longspan/ir";
import { expectClose, Random } from "@longspan/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { useGpu } from "../../test/gpu.js";
import {
  buildSparseDecoder,
  computeReferenceLogits,
  createRandomWeights,
  VOCAB_SIZE,
} from "../../test/sparse-decoder.js";
import { createEngine } from "../index.js";

const gpu = useGpu("baseline");

async function openEngine(kind, dtype = "float32") {
  const weights = createRandomWeights(dtype);
  const engine = await createEngine(gpu(), buildSparseDecoder(kind, weights), { chunkSize: 50 });
  onTestFinished(() => engine.dispose());
  return { engine, reference: (ids) => computeReferenceLogits(kind, weights, ids) };
}

async function prefillPrompts(engine, prompts) {
  const entries = prompts.map((ids) => ({
    cache: engine.createCache("short"),
    sampler: engine.createSampler({}, ids),
  }));
  return {
    entries,
    first: await engine.step(entries.map((entry, index) => ({ ...entry, ids: prompts[index] }))),
  };
}

const argmax = (logits) => logits.indexOf(Math.max(...logits));

describe.each(["qsa", "csa", "csa-projected", "csa-concat"])("a %s decoder", (kind) => {
  test("generates the reference's tokens for a batch, past its selection budget and through growth", async () => {
    const { engine, reference } = await openEngine(kind);
    const prompts = [1, 14, 241].map((length) => new Random(length).integers(length, VOCAB_SIZE));

    const { entries, first } = await prefillPrompts(engine, prompts);
    const steps = [first, ...(await Promise.all(Array.from({ length: 29 }, () => engine.step(entries))))];

    prompts.forEach((prompt, entry) => {
      const tokens = steps.map((sampled) => sampled[entry].id);
      const logits = reference([...prompt, ...tokens.slice(0, -1)]).slice(prompt.length - 1);
      expect(tokens).toEqual(logits.map(argmax));
      expect(new Set(tokens).size).toBeGreaterThan(3);
    });
    expect(entries[2].cache.buffers.capacity).toBe(512);
  });
});

describe.each(["qsa", "qsa-masked", "qsa-fixed", "csa", "csa-projected", "csa-concat"])(
  "a %s decoder",
  (kind) => {
    test("rewinds and forks to any length", async () => {
      const { engine, reference } = await openEngine(kind);
      const [ids, other] = [1, 2].map((seed) => new Random(seed).integers(45, VOCAB_SIZE));
      const expected = reference(ids).at(-1);
      const cache = engine.createCache("short");
      await engine.append(cache, ids);

      for (const length of [39, 32, 21, 2, 0]) {
        expectClose(await engine.logits(cache.fork(length), ids.slice(length)), expected);
        cache.rewind(length);
        await engine.append(cache, other);
        cache.rewind(length);
        expectClose(await engine.logits(cache, ids.slice(length)), expected);
      }
    });
  },
);

describe.each(["qsa", "csa"])("a %s decoder", (kind) => {
  test("creates nothing in a steady step", async () => {
    const { engine } = await openEngine(kind);
    const { entries } = await prefillPrompts(engine, [[1, 2, 3], [4]]);
    await engine.step(entries);
    const spies = ["createBuffer", "createBindGroup", "createShaderModule"].map((name) =>
      vi.spyOn(gpu().device, name),
    );
    onTestFinished(() => vi.restoreAllMocks());

    for (let step = 0; step < 20; step++) await engine.step(entries);

    for (const spy of spies) expect(spy).not.toHaveBeenCalled();
  });

  test("keeps float16 state", async () => {
    const { engine, reference } = await openEngine(kind, "float16");
    const ids = new Random(3).integers(30, VOCAB_SIZE);
    const cache = engine.createCache("short");
    await engine.append(cache, ids.slice(0, 27));
    expectClose(await engine.logits(cache.fork(26), ids.slice(26)), reference(ids).at(-1), 1e-2);
  });
});

test("rejects a projection buffer that another node reads, since it could not be rewound", async () => {
  const model = buildSparseDecoder("csa", createRandomWeights());
  const g = new GraphBuilder(model.graph);
  g.output("spy", g.op.Neg(model.graph.outputs.find(({ name }) => name.endsWith("buffer"))));
  await expect(createEngine(gpu(), model)).rejects.toMatchObject({
    code: "unsupported-feature",
    message: expect.stringMatching(/projection buffer/),
  });
});
