import { processTests } from "../../tools/testing/src/config.js";

export default processTests;
