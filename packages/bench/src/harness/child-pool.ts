import { Child, type ChildOptions } from "./child-process.js";

/** The processes of one `processGroup`, by name. They outlive a case, so that each loads its model once. */
export class ChildPool {
  readonly #children = new Map<string, Child>();
  /** The case in which each backend timed out. It is not started again in this group. */
  readonly timedOutCases = new Map<string, string>();
  #group?: string;

  constructor(private readonly options: ChildOptions) {}

  /** Stops the processes of the previous group, unless it is the same. */
  async enterGroup(group: string | undefined): Promise<void> {
    if (group === undefined || group !== this.#group) await this.stopAll();
    this.#group = group;
  }

  getChild(name: string): Child {
    const child = this.#children.get(name) ?? new Child(this.options);
    this.#children.set(name, child);
    return child;
  }

  async stopChild(name: string): Promise<void> {
    await this.#children.get(name)?.stop();
    this.#children.delete(name);
  }

  async stopAll(): Promise<void> {
    await Promise.all([...this.#children.keys()].map((name) => this.stopChild(name)));
    this.timedOutCases.clear();
  }
}
