import { evaluateNode, type HostTensor, type Node, toNumbers, viewAsNumbers } from "@longspan/ir";

/** A value that the host has at every run: an input, or integer arithmetic on inputs. */
export interface HostSlot {
  value: HostTensor;
}

/** An input by name. A list has one tensor for each sequence of a batch. */
export type HostFeeds = Readonly<Record<string, HostTensor | readonly HostTensor[]>>;

/** The part of a plan that runs on the host before each submission. */
export class HostProgram {
  /** Each returns whether the plan is still valid. */
  readonly #steps: ((feeds: HostFeeds) => boolean)[] = [];

  addInput(name: string, sequenceIndex: number, value: HostTensor): HostSlot {
    const slot = { value };
    this.#steps.push((feeds) => {
      const fed = feeds[name];
      slot.value = "shape" in fed ? fed : fed[sequenceIndex];
      return true;
    });
    return slot;
  }

  evaluate(node: Node, inputs: readonly (HostSlot | undefined)[]): HostSlot[] {
    const compute = (): HostTensor[] =>
      evaluateNode(
        node,
        inputs.map((addInput) => addInput?.value),
      );
    const slots = compute().map((value) => ({ value }));
    const shapes = slots.map(({ value }) => value.shape);
    this.#steps.push(() =>
      compute().every((value, index) => {
        slots[index].value = value;
        return areEqual(value.shape, shapes[index]);
      }),
    );
    return slots;
  }

  /** The slot's numbers now. The plan is valid only while they stay the same. */
  pin(slot: HostSlot): number[] {
    const numbers = toNumbers(slot.value);
    this.#steps.push(() => areEqual(viewAsNumbers(slot.value), numbers));
    return numbers;
  }

  /** `verify` throws if the slot's numbers are not valid. */
  check(slot: HostSlot, verify: (numbers: ArrayLike<number>) => void): void {
    this.#steps.push(() => {
      verify(viewAsNumbers(slot.value));
      return true;
    });
  }

  /** Computes every slot. False if these inputs need another plan. */
  run(feeds: HostFeeds): boolean {
    return this.#steps.every((step) => step(feeds));
  }
}

function areEqual(a: ArrayLike<number>, b: readonly number[]): boolean {
  return a.length === b.length && b.every((value, index) => Object.is(value, a[index]));
}
