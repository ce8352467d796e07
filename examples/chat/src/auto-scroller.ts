/** How far from the end, in pixels, the reader may scroll and still follow a response. */
const FOLLOW_DISTANCE = 48;

/** Keeps the end of a scrolling element in view as it grows or is resized, unless the reader has scrolled back. */
export class AutoScroller {
  readonly #element: HTMLElement;
  #isFollowing = true;
  #lastScrollTop = 0;

  constructor(element: HTMLElement) {
    this.#element = element;
    element.addEventListener("scroll", () => this.#readPosition());
    new ResizeObserver(() => this.update(() => {})).observe(element);
  }

  /** Runs `change`, which alters the contents. */
  update(change: () => void): void {
    // A scroll event comes a frame late.
    this.#readPosition();
    change();
    if (this.#isFollowing) this.scrollToEnd();
  }

  scrollToEnd(): void {
    this.#isFollowing = true;
    this.#element.scrollTop = this.#element.scrollHeight;
    this.#lastScrollTop = this.#element.scrollTop;
  }

  /** Only an upward scroll stops the following. A taller message box also moves the end away, but scrolls nothing. */
  #readPosition(): void {
    const { scrollHeight, scrollTop, clientHeight } = this.#element;
    if (scrollHeight - scrollTop - clientHeight <= FOLLOW_DISTANCE) this.#isFollowing = true;
    else if (scrollTop < this.#lastScrollTop) this.#isFollowing = false;
    this.#lastScrollTop = scrollTop;
  }
}
