import { hostTests } from "../testing/src/config.js";

export default hostTests;
