import { expect, test } from "vitest";
import { listPublicPackages, listRepositoryFiles, readText } from "./repository.js";

const readSources = (directory) =>
  listRepositoryFiles(directory)
    .filter((path) => !path.endsWith(".test.ts"))
    .map(readText)
    .join("\n");
const findCaptures = (text, pattern) =>
  [...new Set([...text.matchAll(pattern)].map(([, found]) => found))].sort();

function readSections(page) {
  const sections = readText(page).split(/^## /m);
  return Object.fromEntries(sections.map((section) => [section.match(/.*/)[0], section]));
}

/** The code spans in one column of a section's tables. */
function findCodes(section, column) {
  const rows = section.match(/^\|.*/gm).slice(2);
  return findCaptures(rows.map((row) => row.split("|")[column]).join(), /`([a-z_-]+)`/g);
}

test("docs/errors.md lists exactly the codes of each error class and of the command", () => {
  const source = listPublicPackages().map((name) => readSources(`packages/${name}/src`));
  // The sampler's `SampleErrorCode` is a status in its result, with no error class.
  const unions = source.join("\n").matchAll(/type (?!SampleError)(\w+Error)Code =(.*?");/gs);
  const inSource = Object.fromEntries(
    [...unions].map(([, name, union]) => [name, findCaptures(union, /"([a-z-]+)"/g)]),
  );
  inSource["The command"] = findCaptures(
    readSources("packages/cli/src"),
    /(?:new LongspanError\(\s*|\bcode: )"([a-z-]+)"/g,
  );

  const tables = Object.entries(readSections("docs/errors.md")).filter(([, text]) => /^\| Code /m.test(text));
  expect(Object.fromEntries(tables.map(([name, text]) => [name, findCodes(text, 1)]))).toEqual(inSource);
});

test("docs/server.md lists every error code that the server defines", () => {
  const inSource = findCaptures(readSources("packages/cli/src/server"), /new ApiError\(\s*\d+,\s*"(\w+)"/g);
  expect(inSource).toContain("queue_full");
  const documented = findCodes(readSections("docs/server.md").Errors, 2);
  expect(inSource.filter((code) => !documented.includes(code))).toEqual([]);
});
