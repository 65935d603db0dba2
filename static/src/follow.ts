// A log stays at its end as it grows, unless its reader has scrolled away from there.
const slack = 40; // pixels from the end that still count as the end
let following: Element[] = [];

function toEnd(logs: Iterable<Element>): void {
  for (const log of logs) log.scrollTop = log.scrollHeight;
}

document.addEventListener("htmx:beforeSwap", () => {
  following = [...document.querySelectorAll("[data-follow]")].filter(
    (log) => log.scrollHeight - log.scrollTop - log.clientHeight < slack,
  );
});
document.addEventListener("htmx:afterSwap", () => toEnd(following));
toEnd(document.querySelectorAll("[data-follow]"));
