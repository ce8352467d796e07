import { DeviceError } from "../gpu/device-error.js";
import { SerialQueue } from "../plan/serial-queue.js";

/** Orders the asynchronous work of one engine: allocation, planning and submission. */
export class JobQueue extends SerialQueue {
  #isClosed = false;

  /** Runs `job` after all the earlier ones. It must not throw. */
  enqueue(job: () => void | Promise<void>): void {
    void this.run(job);
  }

  /** Jobs still run afterwards, so that they can free memory, but `checkOpen` throws. */
  close(): void {
    this.#isClosed = true;
  }

  checkOpen(): void {
    if (this.#isClosed) throw new DeviceError("disposed", { problem: "The model was disposed." });
  }
}
