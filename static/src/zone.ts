// The server writes exact times in UTC, and only the browser knows its reader's zone.

function localise(): void {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  for (const element of document.querySelectorAll("[data-zone]")) {
    if (element instanceof HTMLInputElement) element.value = zone;
    else element.textContent = zone;
  }
  for (const time of document.querySelectorAll<HTMLTimeElement>("time[data-local]")) {
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
  }
}

localise();
document.addEventListener("htmx:afterSwap", localise);

document.addEventListener("mouseover", ({ target }) => {
  if (target instanceof HTMLTimeElement) {
    target.title = new Date(target.dateTime).toLocaleString(undefined, { dateStyle: "full", timeStyle: "long" });
  }
});
