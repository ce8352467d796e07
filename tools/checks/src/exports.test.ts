import { expect, test } from "vitest";
import { listPublicPackages, readManifest } from "./repository.js";

// A bundler that took one subpath from each build would have two copies of every class.
test.each(listPublicPackages())(
  "either every subpath of %s has a build for bundlers, or none has",
  (name) => {
    const subpaths = Object.values(readManifest(name).exports ?? {});
    const hasModuleBuild = subpaths.some((targets) => targets.module);
    expect(subpaths.map((targets) => targets.module)).toEqual(
      subpaths.map((targets) =>
        hasModuleBuild ? targets.default.replace("./dist/", "./dist/modules/") : undefined,
      ),
    );
  },
);
