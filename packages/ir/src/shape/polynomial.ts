/**
 * Integer coefficients by monomial. A monomial is its sorted symbols joined by `*`; the constant's is "".
 * No coefficient is 0.
 */
export type Polynomial = ReadonlyMap<string, number>;

/** Longer expressions count as one symbol, and larger results as unknown; this keeps inference linear. */
const MAX_TEXT_LENGTH = 512;
const MAX_TERMS = 32;
const MAX_CACHED = 4096;
const TOKEN = /\d+|[\p{L}_][\p{L}\d_.]*|\{[^{}]*\}|\*\*|\S/gu;

const parseCache = new Map<string, Polynomial>();

export function createConstant(value: number): Polynomial {
  return new Map(value === 0 ? [] : [["", value]]);
}

/** a + factor · b */
export function addPolynomials(a: Polynomial, b: Polynomial, factor = 1): Polynomial {
  const sum = new Map(a);
  for (const [monomial, coefficient] of b) addTerm(sum, monomial, factor * coefficient);
  return sum;
}

export function multiplyPolynomials(a: Polynomial, b: Polynomial): Polynomial {
  const product = new Map<string, number>();
  for (const [left, x] of a) {
    for (const [right, y] of b)
      addTerm(product, [...getSymbols(left), ...getSymbols(right)].sort().join("*"), x * y);
  }
  return product;
}

/** Long division; undefined if it leaves a remainder. */
export function dividePolynomials(dividend: Polynomial, divisor: Polynomial): Polynomial | undefined {
  if (divisor.size === 0) return undefined;
  const [leading, leadingCoefficient] = getSortedTerms(divisor)[0];
  let quotient = createConstant(0);
  for (let rest = dividend; rest.size > 0; ) {
    const [monomial, coefficient] = getSortedTerms(rest)[0];
    const symbols = getSymbols(monomial);
    for (const symbol of getSymbols(leading)) {
      if (!symbols.includes(symbol)) return undefined;
      symbols.splice(symbols.indexOf(symbol), 1);
    }
    if (coefficient % leadingCoefficient !== 0 || quotient.size > MAX_TERMS) return undefined;
    const term = new Map([[symbols.join("*"), coefficient / leadingCoefficient]]);
    quotient = addPolynomials(quotient, term);
    rest = addPolynomials(rest, multiplyPolynomials(term, divisor), -1);
  }
  return quotient;
}

/** Reads integers, names, `+`, `-`, `*`, `**` and brackets. Any other text is one symbol, written `{text}` in a sum. */
export function parsePolynomial(text: string): Polynomial {
  let polynomial = parseCache.get(text);
  if (!polynomial) {
    const escaped = text.replace(/[%*{}]/g, (character) => `%${character.charCodeAt(0).toString(16)}`);
    polynomial = (text.length <= MAX_TEXT_LENGTH && parseExpression(text)) || new Map([[`{${escaped}}`, 1]]);
    if (parseCache.size >= MAX_CACHED) parseCache.clear();
    parseCache.set(text, polynomial);
  }
  return polynomial;
}

/** The canonical form: equal polynomials give equal results. Null if it is too large. */
export function formatPolynomial(polynomial: Polynomial): number | string | null {
  if (!isSmall(polynomial)) return null;
  if (polynomial.size === (polynomial.has("") ? 1 : 0)) return polynomial.get("") ?? 0;
  const terms = getSortedTerms(polynomial).map(([monomial, coefficient]) => {
    const size = Math.abs(coefficient);
    const factors = size === 1 && monomial ? [monomial] : [size, ...getSymbols(monomial)];
    return `${coefficient < 0 ? "-" : "+"} ${factors.join("*")}`;
  });
  const text = terms.join(" ").replace(/^\+ /, "").replace(/^- /, "-");
  if (text.length > MAX_TEXT_LENGTH) return null;
  const opaque = /^\{([^{}]*)\}$/.exec(text)?.[1];
  return opaque?.replace(/%(\w\w)/g, (_, code) => String.fromCharCode(Number.parseInt(code, 16))) ?? text;
}

function parseExpression(text: string): Polynomial | undefined {
  const tokens = (text.match(TOKEN) ?? []).reverse();
  let isValid = true;
  const accept = (token: string): boolean => tokens.at(-1) === token && Boolean(tokens.pop());
  const validate = (value: Polynomial | undefined): Polynomial => {
    isValid &&= value !== undefined && isSmall(value);
    return (isValid && value) || createConstant(0);
  };
  const parseAtom = (): Polynomial | undefined => {
    const token = tokens.pop() ?? "";
    if (/^\d/.test(token)) return createConstant(Number(token));
    if (/^([\p{L}_]|\{[^*]+\})/u.test(token)) return new Map([[token, 1]]);
    const inner = token === "(" ? sum() : undefined;
    return accept(")") ? inner : undefined;
  };
  const factor = (): Polynomial => {
    if (accept("-")) return multiplyPolynomials(createConstant(-1), factor());
    const base = validate(parseAtom());
    if (!accept("**")) return base;
    const exponent = tokens.pop() ?? "";
    let power = validate(/^[1-4]$/.test(exponent) ? base : undefined);
    for (let i = 1; isValid && i < Number(exponent); i++) power = validate(multiplyPolynomials(power, base));
    return power;
  };
  const product = (): Polynomial => {
    let value = factor();
    while (accept("*")) value = validate(multiplyPolynomials(value, factor()));
    return value;
  };
  const sum = (): Polynomial => {
    let value = product();
    while (accept("+") || tokens.at(-1) === "-") value = validate(addPolynomials(value, product()));
    return value;
  };
  const result = sum();
  return isValid && tokens.length === 0 ? result : undefined;
}

function isSmall(polynomial: Polynomial): boolean {
  const isTermSmall = ([monomial, coefficient]: [string, number]): boolean =>
    monomial.length <= MAX_TEXT_LENGTH && Number.isSafeInteger(coefficient);
  return polynomial.size <= MAX_TERMS && [...polynomial].every(isTermSmall);
}

function addTerm(terms: Map<string, number>, monomial: string, coefficient: number): void {
  const total = (terms.get(monomial) ?? 0) + coefficient;
  if (total === 0) terms.delete(monomial);
  else terms.set(monomial, total);
}

function getSymbols(monomial: string): string[] {
  return monomial ? monomial.split("*") : [];
}

/** Higher degrees first, then by name. */
function getSortedTerms(polynomial: Polynomial): [string, number][] {
  return [...polynomial].sort(([a], [b]) => getSymbols(b).length - getSymbols(a).length || (a < b ? -1 : 1));
}
