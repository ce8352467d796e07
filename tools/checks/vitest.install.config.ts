import { gpuTests } from "../testing/src/config.js";

/** Apart from `npm test`, since these need the npm registry and a build. */
export default {
  ...gpuTests,
  test: { ...gpuTests.test, include: ["install/*.test.ts"], testTimeout: 900_000, hookTimeout: 900_000 },
};
