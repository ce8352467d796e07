import * as Plot from "@observablehq/plot";
import { parseHTML } from "linkedom";
import type { Run } from "../harness/results.js";
import type { Axis, LinePlot } from "../harness/suite.js";
import { formatAdapter, formatVersions } from "./markdown.js";

const WIDTH = 820;
const LEGEND_LINE = 18;
/** Beyond this many points, dots hide the lines. */
const MAX_DOTS = 100;

/** A standalone SVG file. It names the adapter and versions, since plots travel without their page. */
export function renderPlot({ title, x, y, points }: LinePlot, run: Run): string {
  const lines = [...new Set(points.map(({ line }) => line))];
  const channels = { x: "x", y: "y", stroke: "line", z: "line" };
  const svg = Plot.plot({
    document: parseHTML("<!doctype html><html><body></body></html>").document,
    width: WIDTH,
    height: 440,
    marginTop: 60,
    marginLeft: 60,
    marginRight: 190,
    marginBottom: 80,
    style: { background: "white", color: "#222", fontSize: "12px" },
    x: { ...getScaleOptions(x), labelAnchor: "center", labelOffset: 36 },
    y: { ...getScaleOptions(y), grid: true, zero: y.scale !== "log", labelOffset: 52, labelAnchor: "center" },
    color: { domain: lines },
    marks: [
      Plot.line(points, { ...channels, sort: "x" }),
      points.length <= MAX_DOTS ? Plot.dot(points, { ...channels, fill: "line", r: 2.5 }) : null,
      ...lines.map((line, index) =>
        Plot.text([line], {
          frameAnchor: "top-right",
          textAnchor: "start",
          dx: 16,
          dy: index * LEGEND_LINE,
          text: () => `— ${line}`,
          fill: () => line,
          fontWeight: 600,
        }),
      ),
      Plot.text([title], { frameAnchor: "top-left", dx: -52, dy: -50, fontSize: 15, fontWeight: 600 }),
      Plot.text([`${formatAdapter(run)}\n${formatVersions(run)}`], {
        frameAnchor: "bottom-left",
        dx: -52,
        dy: 72,
        fontSize: 10,
        fill: "#666",
      }),
    ],
  });
  svg.setAttribute("xmlns", "http://www.w3.org/2000/svg");
  return `${svg.outerHTML}\n`;
}

function getScaleOptions({ label, scale = "linear" }: Axis): Plot.ScaleOptions {
  return { label, type: scale, labelArrow: false, nice: scale === "linear" };
}
