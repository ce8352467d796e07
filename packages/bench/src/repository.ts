import { fileURLToPath } from "node:url";

/** The repository's root, or the unpacked archive's, which has the same layout. */
export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

/** The `longspan` command, relative to `ROOT`. */
export const CLI_ENTRY = "packages/cli/bin/longspan.js";
