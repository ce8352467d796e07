import { readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { createTempDirectory } from "@longspan/testing/files";
import { expect, test } from "vitest";
import { DiskRepository } from "./disk-repository.js";
import { PartialBlob } from "./partial-blob.js";

test("the later of two downloads leaves the blob to whoever is reading it", async () => {
  const directory = createTempDirectory();
  const blob = join(directory, "etag");
  const [early, late] = [await PartialBlob.open(blob), await PartialBlob.open(blob)];
  for (const partial of [early, late]) await partial.append(Uint8Array.of(1, 2, 3));
  await early.commit();
  utimesSync(blob, 1, 1); // The clock is too coarse to tell the two files apart.
  const source = await new DiskRepository(directory).open("etag");

  await late.commit();

  expect([...(await source.read(0, 3))]).toEqual([1, 2, 3]);
  expect(readdirSync(directory)).toEqual(["etag"]);
});
