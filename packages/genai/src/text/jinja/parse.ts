// Templates are parsed by @huggingface/jinja. Its tokens are adjusted where Python's Jinja reads them otherwise.
import { parse, tokenize } from "@huggingface/jinja";

type Token = ReturnType<typeof tokenize>[number];

export interface Operator {
  value: string;
  /** The brackets that are open around it. The tree alone cannot tell `a < b < c` from `(a < b) < c`. */
  depth: number;
}

export type Identifier = { type: "Identifier"; value: string };
export type CallExpression = { type: "CallExpression"; callee: Expression; args: Expression[] };
export type BinaryExpression = {
  type: "BinaryExpression";
  operator: Operator;
  left: Expression;
  right: Expression;
};

/** The library's syntax tree, whose types it does not export. */
export type Expression =
  | Identifier
  | CallExpression
  | BinaryExpression
  | { type: "StringLiteral"; value: string }
  | { type: "IntegerLiteral" | "FloatLiteral"; value: number }
  | { type: "ArrayLiteral" | "TupleLiteral"; value: Expression[] }
  | { type: "ObjectLiteral"; value: Map<Expression, Expression> }
  | { type: "MemberExpression"; object: Expression; property: Expression; computed: boolean }
  | { type: "SliceExpression"; start?: Expression; stop?: Expression; step?: Expression }
  | { type: "FilterExpression"; operand: Expression; filter: Identifier | CallExpression }
  | { type: "TestExpression"; operand: Expression; negate: boolean; test: Identifier }
  | { type: "UnaryExpression"; operator: Operator; argument: Expression }
  | { type: "SelectExpression"; lhs: Expression; test: Expression }
  | { type: "Ternary"; condition: Expression; trueExpr: Expression; falseExpr: Expression }
  | { type: "KeywordArgumentExpression"; key: Identifier; value: Expression }
  | { type: "SpreadExpression" | "KeywordSpreadExpression"; argument: Expression };

export type For = {
  type: "For";
  loopvar: Expression;
  iterable: Expression;
  body: Statement[];
  defaultBlock: Statement[];
};

export type Statement =
  | Expression
  | For
  | { type: "If"; test: Expression; body: Statement[]; alternate: Statement[] }
  | { type: "Set"; assignee: Expression; value: Expression | null; body: Statement[] }
  | { type: "Macro"; name: Identifier; args: Expression[]; body: Statement[] }
  | { type: "CallStatement"; call: CallExpression; callerArgs: Expression[] | null; body: Statement[] }
  | { type: "FilterStatement"; filter: Identifier | CallExpression; body: Statement[] }
  | { type: "Comment" }
  | { type: "Break" }
  | { type: "Continue" };

const TESTS_WITH_ARGUMENT = /^(sameas|equalto|eq|ne|[gl][te]|greaterthan|lessthan|divisibleby|in)$/;

export function parseTemplate(source: string): Statement[] {
  const tokens = tokenize(
    source
      .replace(/\r\n?/g, "\n")
      // transformers' marker of the assistant's tokens renders its body. The lexer would drop it with its whitespace.
      .replace(/({%[-+]?\s*)(end)?generation\b/g, (_, open, end) => `${open}${end ? "endif" : "if true"}`),
  );
  trimBlocks(tokens);
  return parse(rewriteExpressions(tokens)).body as Statement[];
}

/** `trim_blocks` and `lstrip_blocks`. The lexer's own options also change string literals and plain text. */
function trimBlocks(tokens: Token[]): void {
  for (const [index, token] of tokens.entries()) {
    if (token.type !== "Text") continue;
    const isTag = (offset: number, type: string): boolean =>
      tokens[index + offset]?.type === "Comment" ||
      (tokens[index + offset]?.type === type && tokens[index + 2 * offset]?.value !== "+");
    const lineStart = token.value.lastIndexOf("\n") + 1;
    if (isTag(1, "OpenStatement") && (lineStart > 0 || index === 0) && !token.value.slice(lineStart).trim()) {
      token.value = token.value.slice(0, lineStart);
    }
    if (isTag(-1, "CloseStatement")) token.value = token.value.replace(/^\n/, "");
  }
}

/** Removes the `+` of `{%+` and `+%}`, writes `is test argument` as a filter, and records each token's depth. */
function rewriteExpressions(tokens: Token[]): Token[] {
  const output: (Token & Operator)[] = [];
  let depth = 0;
  const emit = (type: Token["type"], value = ""): number => output.push({ type, value, depth });
  for (let index = 0; index < tokens.length; index++) {
    const { type, value } = tokens[index];
    const isAtDelimiter =
      tokens[index - 1]?.type === "OpenStatement" || tokens[index + 1]?.type === "CloseStatement";
    if (value === "+" && type.endsWith("Operator") && isAtDelimiter) continue;
    const isNegated = tokens[index + 1]?.value === "not";
    const test = tokens[index + 1 + Number(isNegated)]?.value;
    if (type === "Identifier" && value === "is" && TESTS_WITH_ARGUMENT.test(test)) {
      index += 1 + Number(isNegated);
      emit("Pipe");
      emit("Identifier", `${isNegated ? "is not" : "is"} ${test}`);
      if (tokens[index + 1].type === "OpenParen") continue;
      emit("OpenParen");
      for (const end = findOperandEnd(tokens, index + 1); index < end; ) {
        emit(tokens[++index].type, tokens[index].value);
      }
      emit("CloseParen");
    } else {
      depth += getDepthChange(tokens[index]);
      emit(type, value);
    }
  }
  return output;
}

function getDepthChange({ type }: Token): number {
  return /Paren|Bracket/.test(type) ? (type.startsWith("Open") ? 1 : -1) : 0;
}

/** The index of the last token of the literal or name at `start`, with its attributes, subscripts and calls. */
function findOperandEnd(tokens: Token[], start: number): number {
  for (let index = start, depth = 0; ; index++) {
    depth += getDepthChange(tokens[index]);
    const continues = tokens[index].type === "Dot" || /Dot|OpenParen|OpenSquare/.test(tokens[index + 1].type);
    if (depth === 0 && !continues) return index;
  }
}
