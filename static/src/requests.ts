// How htmx swaps, and what a page shows when a request is refused or never arrives.
import htmx from "htmx.org";
import { Idiomorph } from "idiomorph";
import { on } from "./dom";

// A live region is morphed, not replaced, so that focus, scrolling, open folds and what was typed stay.
const keptAttributes = new Set(["open", "value", "checked"]);
htmx.defineExtension("morph", {
  isInlineSwap: (style) => style === "morph",
  handleSwap(style, target, fragment) {
    const replacement = (fragment as DocumentFragment).firstElementChild;
    if (style !== "morph" || !replacement) return false;
    Idiomorph.morph(target, replacement, {
      morphStyle: "outerHTML",
      ignoreActiveValue: true,
      callbacks: { beforeAttributeUpdated: (name) => !keptAttributes.has(name) },
    });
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

// Polling stops in a hidden tab, and while someone is deciding in a dialog.
on("htmx:beforeRequest", "[data-live]", (region, event) => {
  if (
    event.target === region &&
    region.dataset.live === "poll" &&
    (document.hidden || document.querySelector(":modal"))
  ) {
    event.preventDefault();
  }
});

on("htmx:afterSwap", "#dialog", (slot) => slot.querySelector("dialog")?.showModal());
