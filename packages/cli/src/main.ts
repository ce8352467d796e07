import { runProgram } from "./common/run-program.js";
import { createProgram } from "./program.js";

// Unlike the libraries, the command may install a software driver on a machine with no GPU.
process.env.LONGSPAN_INSTALL_DRIVER ??= "1";

await runProgram(createProgram(), process.argv.slice(2));
