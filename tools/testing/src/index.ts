export { expectClose } from "./close.js";
export { getFixturePath } from "./fixtures.js";
export { Random } from "./random.js";
export { expectSelection, type Selection } from "./selection.js";
