import { readFileSync } from "node:fs";
import { getFixturePath } from "@longspan/testing";
import { expect, test } from "vitest";
import { csaIndexerReference, qsaIndexerReference } from "./index.js";

test.each([
  ["qsa", "Qwen4ExpTextQSAIndexer", qsaIndexerReference],
  ["csa", "DeepseekV4Indexer", csaIndexerReference],
])("the %s reference selects what transformers' %s does, in the same order", (policy, _, reference) => {
  const { options, inputs, selected } = JSON.parse(
    readFileSync(getFixturePath(`indexer/${policy}.json`), "utf8"),
  );

  const { selectedIndices } = reference(options, inputs);

  const width = selectedIndices.length / selected.length;
  const rows = selected.map((_, row) => {
    const isPadding = inputs.mask?.[row] === 0; // transformers selects nothing for a padding token.
    return [...selectedIndices.subarray(row * width, (row + 1) * width)].filter(
      (index) => index >= 0 && !isPadding,
    );
  });
  expect(rows).toEqual(selected);
  expect(selected.at(-1)).toHaveLength(policy === "qsa" ? 12 + (38 % 4) : 4);
});
