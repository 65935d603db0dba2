// The script of every page.
import "./requests";
import "htmx-ext-sse";
import "./forms";
import "./search";
import "./follow";

// The server writes exact times in UTC, and only the browser knows its reader's zone.
document.addEventListener("mouseover", ({ target }) => {
  if (target instanceof HTMLTimeElement) {
    target.title = new Date(target.dateTime).toLocaleString(undefined, { dateStyle: "full", timeStyle: "long" });
  }
});
