// The keyboard's way to the search box and through its results.
import { on } from "./dom";

document.addEventListener("keydown", (event) => {
  const origin = event.composedPath()[0];
  const typing =
    origin instanceof HTMLElement && (origin.isContentEditable || origin.matches("input, textarea, select"));
  const command = event.ctrlKey || event.metaKey;
  if (command ? event.key === "k" : event.key === "/" && !typing) {
    event.preventDefault();
    document.querySelector<HTMLInputElement>(".search input[type=search]")?.select();
    document.querySelector<HTMLInputElement>(".search input[type=search]")?.focus();
  }
});

on<KeyboardEvent>("keydown", ".search", (search, event) => {
  const stops = [...search.querySelectorAll<HTMLElement>("input[type=search], a")];
  const at = stops.indexOf(event.target as HTMLElement);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    stops.at((at + step) % stops.length)?.focus();
  } else if (event.key === "Escape") {
    stops[at]?.blur();
  }
});
