/** Calls handle for events on whatever matches selector, now or after a swap. */
export function on<E extends Event = Event>(
  type: string,
  selector: string,
  handle: (element: HTMLElement, event: E) => void,
): void {
  document.addEventListener(type, (event) => {
    const element = event.target instanceof Element && event.target.closest<HTMLElement>(selector);
    if (element) handle(element, event as E);
  });
}

/** Tells a form that it was edited by something other than typing. */
export function edited(element: Element): void {
  element.dispatchEvent(new Event("input", { bubbles: true }));
}

/** A problem that the server found, as the editor hears of it. */
export interface LineProblem {
  line: number;
  message: string;
  severity: "error" | "warning";
}
