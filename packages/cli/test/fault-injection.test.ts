// Faults that need a real process: signals, a file size limit and a memory cap.
import { once } from "node:events";
import { readdirSync, readFileSync, truncateSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { decodeTensor, encodeModel, encodeTensor, GraphBuilder, hostTensor, toNumbers } from "@longspan/ir";
import { getFixturePath } from "@longspan/testing";
import { copyFixture, createTempDirectory } from "@longspan/testing/files";
import { createOracleSession } from "@longspan/testing/oracle";
import { describe, expect, test } from "vitest";
import { runCli, runCliJson, spawnCli, waitForExit } from "./run-cli.js";

const LLAMA = getFixturePath("checkpoints/llama");
const readDirectoryContents = (directory) =>
  readdirSync(directory).map((name) => [name, readFileSync(join(directory, name), "hex")]);

describe("numbers", () => {
  test("a float16 4-bit matmul whose partial sums exceed 65504 is correct", async () => {
    const directory = createTempDirectory();
    const g = new GraphBuilder();
    const codes = Uint8Array.from({ length: 512 }, (_, index) => (index < 256 ? 0xff : 0x11)); // +7, then −7.
    const weights = g.initializer("weights", hostTensor("uint8", [1, 32, 16], codes));
    const scales = g.initializer("scales", hostTensor("float16", [32], new Array(32).fill(1)));
    const x = g.input("x", "float16", [2, 1024]);
    g.output("y", g.op.MatMulNBits(x, weights, scales, { K: 1024, N: 1, bits: 4, block_size: 32 }));
    writeFileSync(join(directory, "model.onnx"), await encodeModel(g.model()));
    const rows = hostTensor("float16", [2, 1024], new Array(2048).fill(200).with(2047, 199));
    writeFileSync(join(directory, "input_0.pb"), encodeTensor("x", rows));

    await runCliJson(["run", join(directory, "model.onnx"), "--inputs", directory, "--outputs", directory]);
    const { tensor } = await decodeTensor(readFileSync(join(directory, "output_0.pb")));
    expect(toNumbers(await tensor.toHost())).toEqual([0, 7]);
  });

  test.each([["--greedy"], ["--temperature=1"]])(
    "NaN logits end in an error and no text, with %s",
    async (flag) => {
      const directory = copyFixture("checkpoints/llama");
      const file = readFileSync(join(directory, "model.safetensors"));
      const dataStart = 8 + file.readUInt32LE(0);
      const [first] = JSON.parse(file.toString("utf8", 8, dataStart))["model.norm.weight"].data_offsets;
      writeFileSync(
        join(directory, "model.safetensors"),
        file.fill(0xff, dataStart + first, dataStart + first + 4),
      );

      const { code, stdout, stderr } = await runCli(["generate", directory, "Hello", flag]);
      expect([code, stdout.trim()]).toEqual([1, ""]);
      expect(stderr).toContain("[invalid-logits]");
    },
  );
});

test("Ctrl-C during generation ends it quietly", async () => {
  const directory = copyFixture("checkpoints/llama");
  const config = JSON.parse(readFileSync(join(directory, "config.json"), "utf8"));
  writeFileSync(
    join(directory, "config.json"),
    JSON.stringify({ ...config, max_position_embeddings: 100_000 }),
  );
  const child = spawnCli(["generate", directory, "Hello", "--ignore-eos", "-n", "90000"]);
  const exited = waitForExit(child);
  await once(child.stdout, "data");
  child.kill("SIGINT");
  expect(await exited).toMatchObject({ code: 130, stderr: expect.not.stringMatching(/error/i) });
});

describe.each([
  [
    "optimize in place",
    "exports/llama-dynamo",
    (directory) => ["optimize", ...new Array(2).fill(join(directory, "model.onnx"))],
  ],
  ["build over a directory", "genai/llama-int4", (directory) => ["build", LLAMA, directory]],
])("%s", (_, fixture, createArgs) => {
  test("changes nothing when no file may exceed 20 KB", async () => {
    const directory = copyFixture(fixture);
    const before = readDirectoryContents(directory);
    const limited = ["sh", "-c", 'ulimit -f 40 && exec "$@"', "sh"];
    const { code, stderr } = await waitForExit(
      spawnCli(createArgs(directory), { TSX_DISABLE_CACHE: "1" }, limited),
    );
    expect([code, stderr]).toEqual([1, expect.stringMatching(/\[write-failed\].*model\.onnx/s)]);
    expect(readDirectoryContents(directory)).toEqual(before);
  });

  test("leaves a complete model when killed as it writes, and the next run removes temporary files", async () => {
    const directory = copyFixture(fixture);
    const child = spawnCli(createArgs(directory));
    const watcher = watch(directory, () => child.kill("SIGKILL"));
    await waitForExit(child);
    watcher.close();
    expect((await createOracleSession(join(directory, "model.onnx"))).outputNames).toContain("logits");

    await runCliJson(createArgs(directory));
    expect(readdirSync(directory).filter((name) => name.endsWith(".tmp"))).toEqual([]);
  });
});

describe("with a heap of 256 MB, input that exceeds a limit is rejected:", () => {
  const encodeVarint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...encodeVarint(Math.floor(n / 128))]);
  const encodeField = (number, bytes) =>
    Buffer.concat([Buffer.from([8 * number + 2, ...encodeVarint(bytes.length)]), bytes]);
  const createOnnxWriter = (graph) => (path) =>
    writeFileSync(
      path,
      Buffer.concat([Buffer.from([8, 8]), encodeField(8, Buffer.from([16, 21])), encodeField(7, graph())]),
    );
  const encodeNestedGraphs = (depth) =>
    depth === 0
      ? Buffer.alloc(0)
      : encodeField(1, encodeField(5, encodeField(6, encodeNestedGraphs(depth - 1))));
  const createFileEditor = (change) => (path) => writeFileSync(path, change(readFileSync(path)));

  test.each([
    ["a 3 GiB graph", "model.onnx", (path) => truncateSync(path, 3 * 2 ** 30)],
    ["20 million nodes", "model.onnx", createOnnxWriter(() => Buffer.alloc(4e7, Buffer.from([10, 0])))],
    ["subgraphs 1,000 deep", "model.onnx", createOnnxWriter(() => encodeNestedGraphs(1000))],
    [
      "a rank of 1,000",
      "model.onnx",
      createOnnxWriter(() =>
        encodeField(
          5,
          Buffer.concat([
            encodeField(1, Buffer.alloc(1000, 1)),
            Buffer.from([16, 1]),
            encodeField(8, Buffer.from("w")),
            encodeField(9, Buffer.alloc(4)),
          ]),
        ),
      ),
    ],
    ["a 1 GiB config", "config.json", (path) => truncateSync(path, 2 ** 30)],
    ["a 1 GiB tokenizer", "tokenizer.json", (path) => truncateSync(path, 2 ** 30)],
    [
      "a billion layers",
      "config.json",
      createFileEditor((text) => JSON.stringify({ ...JSON.parse(text), num_hidden_layers: 1e9 })),
    ],
    [
      "a 1 GiB safetensors header",
      "model.safetensors",
      (path) => {
        writeFileSync(path, Buffer.from([0, 0, 0, 64, 0, 0, 0, 0, ...Buffer.from('{"')]));
        truncateSync(path, 2 ** 31);
      },
    ],
  ])("%s", async (_, name, corruptFile) => {
    const directory = copyFixture(name === "model.onnx" ? "genai/llama-int4" : "checkpoints/llama");
    corruptFile(join(directory, name));
    const env = { NODE_OPTIONS: "--max-old-space-size=256" };
    const { code, stderr } = await runCli(["generate", directory, "Hello"], { env });
    expect([code, stderr]).toEqual([1, expect.stringMatching(/the limit is \d|would take 1073741824 bytes/)]);
    expect(stderr).toContain(name);
  });
});
