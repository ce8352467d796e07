import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import GithubSlugger from "github-slugger";
import { marked, type Token, type Tokens } from "marked";
import { ROOT, readText } from "./repository.js";

export interface Page {
  /** From the repository's root. */
  path: string;
  text: string;
}

export interface CodeBlock {
  page: string;
  /** The line number in the page where the code starts. */
  line: number;
  code: string;
}

export function readPage(path: string): Page {
  return { path, text: readText(path) };
}

function parseTokens({ text }: Page): Token[] {
  const tokens: Token[] = [];
  marked.walkTokens(marked.lexer(text), (token) => void tokens.push(token));
  return tokens;
}

export function findTypeScriptBlocks(page: Page): CodeBlock[] {
  const fences = [...page.text.matchAll(/^[ >]*```(?:ts|typescript)\b/gm)];
  return parseTokens(page)
    .filter(
      (token): token is Tokens.Code => token.type === "code" && /^(ts|typescript)\b/.test(token.lang ?? ""),
    )
    .map(({ text }, i) => ({
      page: page.path,
      line: page.text.slice(0, fences[i].index).split("\n").length + 1,
      code: text,
    }));
}

function listAnchors(page: Page): string[] {
  const slugger = new GithubSlugger();
  return parseTokens(page).flatMap((token) => (token.type === "heading" ? slugger.slug(token.text) : []));
}

/** The targets of relative links and images that name no file, or no heading in it. */
export function findBrokenLinks(page: Page): string[] {
  return parseTokens(page)
    .flatMap((token): string[] => (token.type === "link" || token.type === "image" ? [token.href] : []))
    .filter((href) => !URL.canParse(href))
    .filter((href) => {
      const [file, anchor] = href.split("#").map(decodeURIComponent);
      if (!file) return !listAnchors(page).includes(anchor);
      const target = posix.join(posix.dirname(page.path), file);
      if (!existsSync(join(ROOT, target))) return true;
      return (
        anchor !== undefined && target.endsWith(".md") && !listAnchors(readPage(target)).includes(anchor)
      );
    });
}
