const sleepCell = new Int32Array(new SharedArrayBuffer(4));
/** The shortest sleep takes 55 µs on Linux, which a step on a fast GPU cannot afford. */
const SPIN_MS = 0.4;
let pendingCount = 0;
let isThrottling = false;
let lastChangeTime = 0;

/**
 * Awaits a Dawn promise without busy-waiting. Dawn polls in a `setImmediate` loop, which on two cores
 * halves the speed of a software adapter. So sleep between polls: a sixteenth of the time waited, 1 ms at most.
 */
export function throttlePolling<T>(pending: Promise<T>): Promise<T> {
  pendingCount++;
  lastChangeTime = performance.now();
  if (!isThrottling) setImmediate(sleepBetweenPolls);
  isThrottling = true;
  pending.then(endWait, endWait);
  return pending;
}

function endWait(): void {
  pendingCount--;
  lastChangeTime = performance.now();
}

function sleepBetweenPolls(): void {
  isThrottling = pendingCount > 0;
  if (!isThrottling) return;
  const waitedMs = performance.now() - lastChangeTime;
  if (waitedMs > SPIN_MS) Atomics.wait(sleepCell, 0, 0, Math.min(1, waitedMs / 16));
  setImmediate(sleepBetweenPolls);
}
