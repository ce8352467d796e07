// Runs after an install in this directory, and in place of `prepack` when npm installs it from a git URL.
import { realpathSync } from "node:fs";
import { allowNpmInstall, isInstalledByNpm, ROOT, setUp } from "./workspace.js";

const isForAnotherProject = realpathSync(process.env.npm_config_local_prefix ?? ROOT) !== ROOT;
/** npm first runs a separate install in its clone of a git URL. */
const isInNpmsClone = "_PACOTE_NO_PREPARE_" in process.env;

if (isForAnotherProject) await import("./bundle.js");
else if (isInstalledByNpm() && !isInNpmsClone) setUp("all");
else allowNpmInstall();
