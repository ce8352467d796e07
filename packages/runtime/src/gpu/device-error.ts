import { LongspanError } from "@longspan/ir";

export type DeviceErrorCode =
  "no-adapter" | "device-lost" | "out-of-memory" | "gpu-validation" | "missing-feature" | "disposed";

/** The GPU could not be opened, or failed. */
export class DeviceError extends LongspanError<DeviceErrorCode> {
  override readonly name = "DeviceError";
}
