import { processTests } from "../../tools/testing/src/config.js";

// Lavapipe takes minutes to compile ONNX Runtime's shaders, and no less without its optimizer.
export default { ...processTests, test: { ...processTests.test, env: {}, testTimeout: 600_000 } };
