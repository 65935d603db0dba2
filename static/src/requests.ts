// How htmx swaps, and what a page shows when a request is refused or never arrives.
import htmx from "htmx.org";
import { Idiomorph } from "idiomorph";
import { on } from "./dom";

// A live region is morphed, not replaced, so that focus, scrolling, open folds and what was typed stay.
const keptAttributes = new Set(["open", "value", "checked"]);

/** What pressing a button or a link does. */
function actionOf(control: Element): string {
  return ["hx-get", "hx-post", "commandfor", "href"].map((name) => control.getAttribute(name)).join(" ");
}

/** Returns a search for the controls that do what one does now. Those with no address are told apart by their words. */
function twinsOf(control: HTMLElement): () => HTMLElement[] {
  const meaningOf = (element: Element) => actionOf(element).trim() || element.textContent;
  const [tag, meaning] = [control.localName, meaningOf(control)];
  return () => [...document.querySelectorAll<HTMLElement>(tag)].filter((other) => meaningOf(other) === meaning);
}

/** Returns what gives the focus back after a morph, which may have made the control another, or made it anew. */
function rememberFocus(): () => void {
  const focused = document.activeElement;
  if (!(focused instanceof HTMLElement && focused.matches("button, a, summary"))) return () => {};
  const [twins, action] = [twinsOf(focused), actionOf(focused)];
  const position = twins().indexOf(focused);
  return () => {
    const now = twins();
    if (now.includes(document.activeElement as HTMLElement)) return;
    const twin = now[position] ?? now.at(-1);
    if (twin) twin.focus({ preventScroll: true });
    // A key that was meant for one action must not start another.
    else if (actionOf(focused) !== action) focused.blur();
  };
}

htmx.defineExtension("morph", {
  isInlineSwap: (style) => style === "morph",
  handleSwap(style, target, fragment) {
    const replacement = (fragment as DocumentFragment).firstElementChild;
    if (style !== "morph" || !replacement) return false;
    const controls = target instanceof Element ? target.querySelectorAll("[hx-get], [hx-post]") : [];
    const focused = document.activeElement;
    const restoreFocus = rememberFocus();
    Idiomorph.morph(target, replacement, {
      morphStyle: "outerHTML",
      // This also spares all that is inside the focused element, such as a button's label or a log's lines.
      ignoreActiveValue: focused?.matches("input, textarea, select") ?? false,
      callbacks: { beforeAttributeUpdated: (name) => !keptAttributes.has(name) },
    });
    restoreFocus();
    // htmx revisits only what still makes a request. A button that became another would keep its old one.
    for (const control of controls) if (control.isConnected) htmx.process(control);
    return [target];
  },
});

function setOffline(offline: boolean): void {
  const banner = document.getElementById("offline");
  if (banner) banner.hidden = !offline;
}

for (const type of ["htmx:sendError", "htmx:sseError"]) document.addEventListener(type, () => setOffline(true));
for (const type of ["htmx:beforeOnLoad", "htmx:sseOpen"]) document.addEventListener(type, () => setOffline(false));
window.addEventListener("offline", () => setOffline(true));
window.addEventListener("online", () => setOffline(false));

// The dashboard refuses in HTML. Any other failure is a proxy's or the rate limit's, and no part of a page.
document.addEventListener("htmx:beforeSwap", (event) => {
  const { detail } = event as CustomEvent<{ xhr: XMLHttpRequest; shouldSwap: boolean }>;
  const isHTML = detail.xhr.getResponseHeader("Content-Type")?.startsWith("text/html");
  if (detail.xhr.status >= 400 && !(detail.shouldSwap && isHTML)) {
    detail.shouldSwap = false;
    setOffline(true);
  }
});

// Polling stops in a hidden tab, and while someone is deciding in a dialog.
on("htmx:beforeRequest", "[data-live]", (region, event) => {
  if (event.target === region && (document.hidden || document.querySelector(":modal"))) event.preventDefault();
});

on("htmx:afterSwap", "#dialog, #interruption", (slot) => slot.querySelector("dialog")?.showModal());

// A decision cannot be confirmed between an edit of its fields and the answer to that.
function allowConfirming(fields: HTMLElement, allowed: boolean): void {
  fields.closest("form")?.querySelector("#decision button:not([type])")?.toggleAttribute("disabled", !allowed);
}
on("input", "[data-decides]", (fields) => {
  htmx.trigger(fields, "htmx:abort");
  allowConfirming(fields, false);
});
for (const type of ["htmx:afterOnLoad", "htmx:sendError"]) {
  on(type, "[data-decides]", (fields) => allowConfirming(fields, true));
}
