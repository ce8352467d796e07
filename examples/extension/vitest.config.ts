import { gpuTests } from "../../tools/testing/src/config.js";

export default gpuTests;
