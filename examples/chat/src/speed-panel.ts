import { getElement } from "./dom.js";
import { computeSpeed } from "./speed.js";

let animationFrameId = 0;

/** Draws at most once a frame, however fast the tokens come. */
export function showSpeed(timesMs: readonly number[]): void {
  cancelAnimationFrame(animationFrameId);
  animationFrameId = requestAnimationFrame(() => drawPanel(timesMs));
}

function drawPanel(timesMs: readonly number[]): void {
  const { tokensPerSecond, axisMaxMs, points } = computeSpeed(timesMs);
  const [firstMs] = timesMs;
  getElement("rate").textContent = tokensPerSecond?.toFixed(tokensPerSecond < 100 ? 1 : 0) ?? "–";
  getElement("first-token").textContent = firstMs === undefined ? "–" : formatDuration(firstMs);
  getElement("token-count").textContent = String(timesMs.length);

  const line = points.map(([x, y], index) => `${index ? "L" : "M"}${x.toFixed(2)} ${y.toFixed(2)}`).join("");
  getElement("plot-line").setAttribute("d", line);
  getElement("plot-area").setAttribute("d", line && `${line}V100H0Z`);
  getElement("plot-range").textContent = line && `0 to ${formatDuration(axisMaxMs)}`;
  const mean = tokensPerSecond ? `: ${formatDuration(1000 / tokensPerSecond)} on average` : "";
  getElement("plot").ariaLabel = `Time per token${mean}`;
}

function formatDuration(ms: number): string {
  return ms < 1000 ? `${ms.toFixed(0)} ms` : `${(ms / 1000).toFixed(1)} s`;
}
