// A target for `import()`: these are needed only for a record that the tuner stored or that the caller provides.
export { checkTuning, isCandidate } from "@longspan/kernels-webgpu";
