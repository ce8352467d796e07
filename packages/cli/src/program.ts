import { createRequire } from "node:module";
import { Command } from "commander";
import * as build from "./commands/build.js";
import * as chat from "./commands/chat.js";
import * as doctor from "./commands/doctor.js";
import * as generate from "./commands/generate.js";
import * as inspect from "./commands/inspect.js";
import * as optimize from "./commands/optimize.js";
import * as perplexity from "./commands/perplexity.js";
import * as run from "./commands/run.js";
import * as serve from "./commands/serve.js";
import * as tune from "./commands/tune.js";

/** In the order of `--help`. A command imports the other packages inside its action, to keep startup fast. */
const COMMANDS = [generate, chat, serve, run, optimize, build, perplexity, inspect, tune, doctor];

export function createProgram(): Command {
  const { version } = createRequire(import.meta.url)("../package.json") as { version: string };
  const program = new Command("longspan")
    .description("Runs ONNX decoder language models on WebGPU.")
    .version(version)
    .showHelpAfterError("Add --help to see the usage.")
    .exitOverride();
  for (const { register } of COMMANDS) register(program);
  return program;
}
