// Evaluates a parsed template with Python's semantics. The interpreter of @huggingface/jinja has JavaScript's
// (`{{ true }}`, `[1] == [1]`, `lstrip("\n")`, loop scopes), and cannot say which characters the template wrote.
import type { TracedText } from "../traced-text.js";
import { applyTest, createDict, GLOBALS, getFilter } from "./builtins.js";
import { concatenate, toText } from "./format.js";
import { getAttribute, getItem } from "./methods.js";
import { applyOperator, COMPARISONS, getSlice } from "./operators.js";
import type { BinaryExpression, CallExpression, Expression, For, Identifier, Statement } from "./parse.js";
import {
  type Callable,
  createTuple,
  Dict,
  fail,
  getTypeName,
  isTrue,
  Namespace,
  toList,
  type Value,
} from "./values.js";

/** Variables by name. The prototype is the enclosing scope, and the outermost has none. */
type Scope = Record<string, Value>;
type Jump = "Break" | "Continue" | undefined;

export function renderTemplate(body: readonly Statement[], variables: Record<string, Value>): TracedText {
  return renderBlock(body, Object.assign(Object.create(null), GLOBALS, variables));
}

function renderBlock(body: readonly Statement[], parent: Scope): TracedText {
  const output: Value[] = [];
  executeBlock(body, Object.create(parent), output);
  return concatenate(output);
}

function executeBlock(body: readonly Statement[], scope: Scope, output: Value[]): Jump {
  for (const statement of body) {
    const jump = execute(statement, scope, output);
    if (jump) return jump;
  }
  return undefined;
}

function execute(node: Statement, scope: Scope, output: Value[]): Jump {
  switch (node.type) {
    case "Break":
    case "Continue":
      return node.type;
    case "If":
      return executeBlock(isTrue(evaluate(node.test, scope)) ? node.body : node.alternate, scope, output);
    case "For":
      return executeLoop(node, scope, output);
    case "Set":
      assign(node.assignee, node.value ? evaluate(node.value, scope) : renderBlock(node.body, scope), scope);
      break;
    case "Macro":
      scope[node.name.value] = createMacro(node.args, node.body, scope);
      break;
    case "CallStatement": {
      const caller = createMacro(node.callerArgs ?? [], node.body, scope);
      output.push(
        callFunction(evaluate(node.call.callee, scope), node.call, scope, new Map([["caller", caller]])),
      );
      break;
    }
    case "FilterStatement":
      output.push(applyFilter(node.filter, renderBlock(node.body, scope), scope));
      break;
    case "Comment":
      break;
    default:
      output.push(evaluate(node, scope));
  }
  return undefined;
}

function executeLoop({ loopvar, iterable, body, defaultBlock }: For, parent: Scope, output: Value[]): Jump {
  const createScope = (item: Value): Scope => {
    const scope: Scope = Object.create(parent);
    assign(loopvar, item, scope);
    return scope;
  };
  const items =
    iterable.type === "SelectExpression"
      ? toList(evaluate(iterable.lhs, parent)).filter((item) =>
          isTrue(evaluate(iterable.test, createScope(item))),
        )
      : toList(evaluate(iterable, parent));
  const { length } = items;
  for (const [index, item] of items.entries()) {
    const scope = createScope(item);
    scope.loop = new Namespace(
      Object.entries({
        index: BigInt(index + 1),
        index0: BigInt(index),
        revindex: BigInt(length - index),
        revindex0: BigInt(length - index - 1),
        first: index === 0,
        last: index === length - 1,
        length: BigInt(length),
        previtem: items[index - 1],
        nextitem: items[index + 1],
        cycle: (args: Value[]) => args[index % args.length],
      }),
    );
    if (executeBlock(body, scope, output) === "Break") break;
  }
  return length === 0 ? executeBlock(defaultBlock, Object.create(parent), output) : undefined;
}

function assign(target: Expression, value: Value, scope: Scope): void {
  if (target.type === "Identifier") {
    scope[target.value] = value;
  } else if (target.type === "TupleLiteral") {
    const items = toList(value);
    if (items.length !== target.value.length)
      fail(`Cannot unpack ${items.length} values into ${target.value.length}.`);
    for (const [index, item] of items.entries()) assign(target.value[index], item, scope);
  } else {
    const object = target.type === "MemberExpression" && evaluate(target.object, scope);
    if (target.type !== "MemberExpression" || !(object instanceof Namespace))
      fail("Only a namespace's attributes can be set.");
    object.set((target.property as Identifier).value, value);
  }
}

function createMacro(parameters: readonly Expression[], body: readonly Statement[], parent: Scope): Callable {
  return (args, keywords) => {
    const scope: Scope = Object.create(parent);
    const remaining = new Map(keywords);
    scope.caller = remaining.get("caller");
    remaining.delete("caller");
    for (const [index, parameter] of parameters.entries()) {
      const hasDefault = parameter.type === "KeywordArgumentExpression";
      const name = (hasDefault ? parameter.key : (parameter as Identifier)).value;
      if (index < args.length) scope[name] = args[index];
      else
        scope[name] =
          hasDefault && !keywords.has(name) ? evaluate(parameter.value, scope) : keywords.get(name);
      remaining.delete(name);
    }
    scope.varargs = createTuple(args.slice(parameters.length));
    scope.kwargs = createDict([], remaining);
    return renderBlock(body, scope);
  };
}

function callFunction(
  callee: Value,
  node: CallExpression,
  scope: Scope,
  keywords = new Map<string, Value>(),
): Value {
  if (typeof callee !== "function") {
    const name = node.callee.type === "MemberExpression" ? node.callee.property : node.callee;
    fail(`"${(name as Identifier).value}" is ${getTypeName(callee)}, not a function.`);
  }
  const args = node.args.flatMap((argument) => {
    if (argument.type === "KeywordArgumentExpression") {
      keywords.set(argument.key.value, evaluate(argument.value, scope));
    } else if (argument.type === "KeywordSpreadExpression") {
      const dict = createDict([evaluate(argument.argument, scope)], new Map());
      for (const [key, value] of dict.items()) keywords.set(toText(key).value, value);
    } else {
      return argument.type === "SpreadExpression"
        ? toList(evaluate(argument.argument, scope))
        : [evaluate(argument, scope)];
    }
    return [];
  });
  return callee(args, keywords);
}

function applyFilter(filter: Identifier | CallExpression, value: Value, scope: Scope): Value {
  if (filter.type === "Identifier") return getFilter(filter.value, value)([], new Map());
  return callFunction(getFilter((filter.callee as Identifier).value, value), filter, scope);
}

function evaluate(node: Expression, scope: Scope): Value {
  switch (node.type) {
    case "Identifier":
      return scope[node.value];
    case "StringLiteral":
      return toText(node.value);
    case "IntegerLiteral":
      return BigInt(node.value);
    case "FloatLiteral":
      return node.value;
    case "ArrayLiteral":
      return node.value.map((item) => evaluate(item, scope));
    case "TupleLiteral":
      return createTuple(node.value.map((item) => evaluate(item, scope)));
    case "ObjectLiteral":
      return new Dict(Array.from(node.value, (entry) => entry.map((item) => evaluate(item, scope))));
    case "MemberExpression": {
      const { property } = node;
      const object = evaluate(node.object, scope);
      if (property.type === "Identifier" && !node.computed) return getAttribute(object, property.value);
      if (property.type !== "SliceExpression") return getItem(object, evaluate(property, scope));
      const [start, stop, step] = [property.start, property.stop, property.step].map((bound) =>
        bound ? evaluate(bound, scope) : null,
      );
      return getSlice(object, start, stop, step);
    }
    case "CallExpression":
      return callFunction(evaluate(node.callee, scope), node, scope);
    case "FilterExpression":
      return applyFilter(node.filter, evaluate(node.operand, scope), scope);
    case "TestExpression":
      return applyTest(node.test.value, evaluate(node.operand, scope)) !== node.negate;
    case "UnaryExpression": {
      const operand = evaluate(node.argument, scope);
      return node.operator.value === "not"
        ? !isTrue(operand)
        : applyOperator(node.operator.value, 0n, operand);
    }
    case "BinaryExpression":
      return evaluateBinary(node, scope);
    case "SelectExpression":
      return isTrue(evaluate(node.test, scope)) ? evaluate(node.lhs, scope) : undefined;
    case "Ternary":
      return evaluate(isTrue(evaluate(node.condition, scope)) ? node.trueExpr : node.falseExpr, scope);
    default:
      return fail(`Unexpected ${node.type}.`);
  }
}

function evaluateBinary(node: BinaryExpression, scope: Scope): Value {
  const { value: operator, depth } = node.operator;
  const { left, right } = node;
  if (left.type === "BinaryExpression" && left.operator.depth === depth) {
    const previous = left.operator.value;
    // a < b < c is a < b and b < c. The parser also gives ~ the precedence of +, though it binds tighter.
    if (operator in COMPARISONS && previous in COMPARISONS) {
      return isTrue(evaluate(left, scope)) && evaluate({ ...node, left: left.right }, scope);
    }
    if (operator === "~" && "+-".includes(previous)) {
      return evaluate({ ...left, right: { ...node, left: left.right } }, scope);
    }
  }
  const a = evaluate(left, scope);
  if (operator === "and" || operator === "or")
    return isTrue(a) === (operator === "and") ? evaluate(right, scope) : a;
  const b = evaluate(right, scope);
  return operator in COMPARISONS ? COMPARISONS[operator](a, b) : applyOperator(operator, a, b);
}
