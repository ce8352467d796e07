// `npm start -- PROMPT`: sets up the command, and prompts the default model.
import { setUp } from "./workspace.js";

const MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";
const SAMPLE_PROMPT = "Why is the sky blue?";

/**
 * @param {string[]} args
 * @returns {string[]}
 */
function getCliArgs(args) {
  if (args.length > 0) return ["generate", MODEL, ...args];
  if (process.stdin.isTTY) return ["chat", MODEL];
  console.error(`Asking "${SAMPLE_PROMPT}". For a question of your own: npm start -- "QUESTION"`);
  return ["generate", MODEL, SAMPLE_PROMPT];
}

setUp("cli");
process.argv.push(...getCliArgs(process.argv.splice(2)));
await import(new URL("../packages/cli/bin/longspan.js", import.meta.url).href);
