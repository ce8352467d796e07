import { KernelError } from "./error.js";

/** The string values of `T`, and the keys of its object types. */
type Names<T> = T extends string
  ? T
  : T extends readonly (infer Item)[]
    ? Names<Item>
    : T extends object
      ? keyof T
      : never;

type Field<T, Name> = T extends readonly (infer Item)[]
  ? Field<Item, Name>
  : T extends object
    ? Name extends keyof T
      ? T[Name]
      : never
    : never;

/**
 * Every key of an options type, or every value of a string union; the compiler rejects a missing or an extra one.
 * An entry is the schema of that option, or `true` if its content is not checked.
 */
export type Schema<T> = { readonly [Name in Names<T>]: true | Schema<Field<T, Name>> };

interface AnySchema {
  readonly [name: string]: true | AnySchema;
}

/** Throws on an option or a string value that is not in `schema`. An `undefined` option counts as absent. */
export function checkOptionNames(operator: string, value: unknown, schema: AnySchema, path = ""): void {
  const lookUp = (name: string, subject: string): true | AnySchema => {
    if (Object.hasOwn(schema, name)) return schema[name];
    const expected = Object.keys(schema).join(", ");
    throw new KernelError(
      "invalid-argument",
      `${operator}: unknown ${subject}. Expected one of: ${expected}.`,
    );
  };
  if (typeof value === "string") lookUp(value, `value "${value}" for option "${path}"`);
  else if (Array.isArray(value)) for (const item of value) checkOptionNames(operator, item, schema, path);
  else {
    for (const [key, field] of Object.entries(value ?? {})) {
      if (field === undefined) continue;
      const fieldPath = path ? `${path}.${key}` : key;
      const fieldSchema = lookUp(key, `option "${fieldPath}"`);
      if (fieldSchema !== true) checkOptionNames(operator, field, fieldSchema, fieldPath);
    }
  }
}

/** For each operand, a truthy value if the options require it. */
export type OperandUse<Operand extends string = string> = Readonly<Record<Operand, unknown>>;

/** Throws on an operand that would be ignored, such as `cos` without the option `rotary`. */
export function checkOperandNames(operator: string, operands: object, use: OperandUse): void {
  for (const [name, operand] of Object.entries(operands)) {
    if (!operand || use[name]) continue;
    const expected = Object.keys(use).filter((key) => use[key]);
    throw new KernelError(
      "invalid-argument",
      `${operator}: operand "${name}" is not used with these options. Expected only: ${expected.join(", ")}.`,
    );
  }
}
