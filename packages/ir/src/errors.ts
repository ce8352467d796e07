/** The description, location and remedy of an error. */
export interface ErrorDetails {
  /** The actual and the expected value, as a sentence. */
  problem: string;
  hint?: string;
  /** The file, node or value concerned. */
  where?: string;
  cause?: unknown;
}

/** The base of Longspan's errors. Callers branch on `code`, which is stable. */
export class LongspanError<Code extends string = string> extends Error {
  override name = "LongspanError";
  readonly code: Code;
  readonly problem: string;
  readonly hint: string | undefined;
  readonly where: string | undefined;

  constructor(code: Code, { problem, hint, where, cause }: ErrorDetails) {
    const lines = [where && `${where}:`, problem, hint].filter(Boolean);
    super(lines.join("\n  "), cause === undefined ? undefined : { cause });
    this.code = code;
    this.problem = problem;
    this.hint = hint;
    this.where = where;
  }

  override toString(): string {
    return `${this.name} [${this.code}]: ${this.message}`;
  }
}

/** Why a model or one of its files was rejected. */
export type ModelErrorCode =
  | "file-not-found"
  | "read-failed"
  | "write-failed"
  | "truncated-file"
  | "lfs-pointer"
  | "html-page"
  | "unsafe-path"
  | "limit-exceeded"
  | "invalid-model"
  | "invalid-tensor"
  | "invalid-graph"
  | "graph-cycle"
  | "invalid-attribute"
  | "invalid-input"
  | "invalid-shape"
  | "invalid-type"
  | "unsupported-operator"
  | "unsupported-feature";

/** The fields of a node that an error message uses. */
export interface NodeLabel {
  readonly opType: string;
  readonly name: string;
  readonly outputs?: readonly { readonly name: string }[];
}

export interface ModelErrorDetails extends ErrorDetails {
  node?: NodeLabel;
  file?: string;
}

/** An error in a model, a tensor or a file. */
export class ModelError extends LongspanError<ModelErrorCode> {
  override name = "ModelError";

  constructor(code: ModelErrorCode, details: ModelErrorDetails) {
    const locations = [details.file, details.node && describeNode(details.node), details.where];
    super(code, { ...details, where: locations.filter(Boolean).join(": ") || undefined });
  }
}

/** `MatMul "name"`; an unnamed node is identified by its first output. */
export function describeNode({ opType, name, outputs }: NodeLabel): string {
  const label = name || outputs?.[0]?.name;
  return label ? `${opType} ${JSON.stringify(label)}` : opType;
}

/** The message of anything thrown. */
export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Prefixes a ModelError's `where` with `location`, unless it starts with it. Other errors are returned unchanged. */
export function addErrorLocation(error: unknown, location: string | undefined): unknown {
  if (!(error instanceof ModelError) || !location || error.where?.startsWith(location)) return error;
  const { code, where, problem, hint, cause } = error;
  return new ModelError(code, { file: location, where, problem, hint, cause });
}
