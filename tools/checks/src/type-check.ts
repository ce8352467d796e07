import { join, resolve } from "node:path";
import ts from "typescript";
import type { CodeBlock } from "./markdown.js";
import { ROOT, readText } from "./repository.js";

/** The root's options, but an example may name a result only to show it. */
function getCompilerOptions(): ts.CompilerOptions {
  const { options } = ts.parseJsonConfigFileContent(JSON.parse(readText("tsconfig.json")), ts.sys, ROOT);
  return {
    ...options,
    declaration: false,
    declarationMap: false,
    noUnusedLocals: false,
    noUnusedParameters: false,
    moduleDetection: ts.ModuleDetectionKind.Force,
    typeRoots: [join(ROOT, "node_modules", "@types"), join(ROOT, "node_modules")],
  };
}

/**
 * Checks each block as a module, all in one program. The modules are located in this package's directory, so a
 * block may import what this package depends on.
 */
export function findTypeErrors(blocks: readonly CodeBlock[]): string[] {
  const modules = new Map(blocks.map((block, i) => [join(ROOT, "tools/checks", `block-${i}.ts`), block]));
  const options = getCompilerOptions();
  const host = ts.createCompilerHost(options);
  host.readFile = (path) => modules.get(resolve(path))?.code ?? ts.sys.readFile(path);
  const program = ts.createProgram([...modules.keys()], options, host);

  return [...modules].flatMap(([path, block]) => {
    const file = program.getSourceFile(path) as ts.SourceFile;
    const diagnostics = [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)];
    return diagnostics.map(({ start = 0, messageText }) => {
      const line = block.line + file.getLineAndCharacterOfPosition(start).line;
      return `${block.page}:${line}: ${ts.flattenDiagnosticMessageText(messageText, " ")}`;
    });
  });
}
