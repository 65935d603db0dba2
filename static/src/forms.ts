// What forms do in the browser: rows, selections, files, unsaved work, and problems shown at their fields.
import { edited, type LineProblem, on } from "./dom";

on("click", "[data-add-row]", (button) => {
  const table = button.closest(".rows");
  const row = table
    ?.querySelector<HTMLTemplateElement>(":scope > template")
    ?.content.firstElementChild?.cloneNode(true);
  if (!(row instanceof Element)) return;
  table?.querySelector("tbody")?.append(row);
  row.querySelector<HTMLElement>("input:not([type=hidden]), select")?.focus();
});

on("click", "[data-remove-row]", (button) => {
  const table = button.closest(".rows");
  button.closest("tr")?.remove();
  table?.querySelector<HTMLElement>(":scope > * > [data-add-row]")?.focus();
  if (table) edited(table);
});

on("change", "[data-selection]", (form, event) => {
  const boxes = [...form.querySelectorAll<HTMLInputElement>("tbody input[type=checkbox]")];
  const all = form.querySelector<HTMLInputElement>("thead input[type=checkbox]");
  if (!all) return;
  if (event.target === all) for (const box of boxes) box.checked = all.checked;
  const count = boxes.filter((box) => box.checked).length;
  all.checked = count === boxes.length;
  all.indeterminate = count > 0 && count < boxes.length;
  form.querySelector("[data-selected]")?.replaceChildren(`${count} selected`);
});

// A file chosen here becomes the text of the field that data-load names.
on("change", "input[data-load]", async (input) => {
  const file = (input as HTMLInputElement).files?.[0];
  const field = document.getElementById(input.dataset.load ?? "");
  if (!file || !(field instanceof HTMLTextAreaElement)) return;
  field.value = await file.text();
  edited(field);
});

on("click", "[data-copy]", (button) => {
  const source = document.getElementById(button.dataset.copy ?? "");
  if (!source) return;
  getSelection()?.selectAllChildren(source);
  void navigator.clipboard?.writeText(source.textContent ?? "");
});

on("htmx:load", "*", (loaded) => {
  const selector = "[data-takes-focus]";
  (loaded.matches(selector) ? loaded : loaded.querySelector<HTMLElement>(selector))?.focus();
});

on("click", "[data-reload]", () => location.reload());

// A choice inside the preview must not have that drawn anew.
document.addEventListener(
  "input",
  (event) => {
    if ((event.target as Element).closest("[data-not-an-edit]")) event.stopPropagation();
  },
  { capture: true },
);

let unsaved = false;
on("input", "[data-guarded]", (_, { target }) => {
  unsaved ||= !(target as Element).matches("[name=output]");
});
on<CustomEvent<{ xhr: XMLHttpRequest }>>("htmx:beforeOnLoad", "[data-guarded]", (_, event) => {
  if (event.detail.xhr.getResponseHeader("HX-Redirect")) unsaved = false;
});
window.addEventListener("beforeunload", (event) => {
  if (unsaved) event.preventDefault();
});

/** Returns the control whose field is the longest that the problem's field starts with. */
function controlOf(form: HTMLFormElement, field: string): HTMLElement | undefined {
  const length = (control: HTMLElement) => control.dataset.path?.length ?? 0;
  return [...form.querySelectorAll<HTMLElement>("[data-path]")]
    .filter((control) => [".", "["].some((next) => `${field}.`.startsWith(control.dataset.path + next)))
    .sort((a, b) => length(b) - length(a))[0];
}

on("htmx:afterSettle", "form", (element) => {
  const form = element as HTMLFormElement;
  for (const note of form.querySelectorAll(".field-error")) note.remove();
  for (const control of form.querySelectorAll("[aria-invalid]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  }
  const lines: LineProblem[] = [];
  for (const [index, { dataset }] of form.querySelectorAll<HTMLElement>("[data-problem]").entries()) {
    const { problem: message = "", field = "", line, severity } = dataset;
    if (line) lines.push({ line: Number(line), message, severity: severity === "error" ? "error" : "warning" });
    const control = severity === "error" && controlOf(form, field);
    if (!control) continue;
    control.setAttribute("aria-invalid", "true");
    control.setAttribute("aria-describedby", `problem-${index}`);
    control.closest("details")?.setAttribute("open", "");
    control.after(
      Object.assign(document.createElement("p"), {
        id: `problem-${index}`,
        className: "field-error",
        textContent: message,
      }),
    );
  }
  form.querySelector("code-editor[data-document]")?.dispatchEvent(new CustomEvent("problems", { detail: lines }));
});

on("click", "button[data-show-problem]", (button) => {
  const form = button.closest("form");
  const { field = "", line } = button.closest<HTMLElement>("[data-problem]")?.dataset ?? {};
  if (!form) return;
  controlOf(form, field)?.focus();
  form.querySelector("code-editor[data-document]")?.dispatchEvent(new CustomEvent("reveal", { detail: Number(line) }));
});
