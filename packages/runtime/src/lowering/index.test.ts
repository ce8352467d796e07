import { expect, test } from "vitest";
import { generalOperators } from "./general.js";
import { GENERAL_OPERATORS, RECURRENT_OPERATORS, RMS_NORM_OPERATORS, SPARSE_OPERATORS } from "./index.js";
import { recurrentOperators } from "./recurrent.js";
import { sparseOperators } from "./sparse.js";

const listNames = (operators) => operators.map(({ name }) => name).sort();

test("the operators that are loaded on demand are listed under the module that has them", () => {
  expect([...GENERAL_OPERATORS, ...listNames(RMS_NORM_OPERATORS)].sort()).toEqual(
    listNames(generalOperators),
  );
  expect(RECURRENT_OPERATORS.toSorted()).toEqual(listNames(recurrentOperators));
  expect(SPARSE_OPERATORS.toSorted()).toEqual(listNames(sparseOperators));
});
