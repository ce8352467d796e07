const MODULE_SCOPE_TOKEN = /[{}]|\/[/*]|\b(?:fn|struct|alias|const|override|var)(?:\s*<[^>]*>\s*|\s+)(\w+)/g;
const BLOCK_TOKEN = /[{}]|\/[/*]/g;
const COMMENT_DELIMITER = /\/\*|\*\//g;

/** A model's layers repeat the same few sources, and scanning them again would add a quarter to planning. */
const cache = new Map<string, readonly string[]>();
const MAX_CACHED_SOURCES = 512;

/** The names that `source` declares at module scope. Validating the WGSL is left to the device. */
export function listDeclarations(source: string): readonly string[] {
  let names = cache.get(source);
  if (!names) {
    if (cache.size === MAX_CACHED_SOURCES) cache.clear();
    names = scanDeclarations(source);
    cache.set(source, names);
  }
  return names;
}

function scanDeclarations(source: string): string[] {
  const names: string[] = [];
  let depth = 0;
  for (let offset = 0; ; ) {
    const token = depth > 0 ? BLOCK_TOKEN : MODULE_SCOPE_TOKEN;
    token.lastIndex = offset;
    const match = token.exec(source);
    if (!match) return names;
    offset = token.lastIndex;
    if (match[1]) names.push(match[1]);
    else if (match[0] === "{") depth++;
    else if (match[0] === "}") depth--;
    else if (match[0] === "/*") offset = skipBlockComment(source, offset);
    else offset = source.indexOf("\n", offset) + 1 || source.length;
  }
}

/** Block comments nest in WGSL. */
function skipBlockComment(source: string, offset: number): number {
  COMMENT_DELIMITER.lastIndex = offset;
  for (let depth = 1; depth > 0; ) {
    const match = COMMENT_DELIMITER.exec(source);
    if (!match) return source.length;
    depth += match[0] === "/*" ? 1 : -1;
  }
  return COMMENT_DELIMITER.lastIndex;
}
