// <code-editor> puts CodeMirror in place of the textarea inside it, which still carries the text in its form.
// It lives in a shadow root, where CodeMirror styles itself without an inline style sheet.
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { bracketMatching, HighlightStyle, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { setDiagnostics } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { edited, type LineProblem } from "./dom";

const highlighting = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--accent-text)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
  { tag: [tags.punctuation, tags.meta, tags.typeName], color: "var(--muted)" },
]);

const theme = EditorView.theme({
  "&": { maxHeight: "70vh", color: "var(--text)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "var(--code-font)" },
  ".cm-content": { minHeight: "14rem", padding: "8px 0", caretColor: "var(--text)" },
  ".cm-gutters": { background: "var(--sunken)", color: "var(--muted)", borderRight: "1px solid var(--line)" },
  ".cm-lineNumbers .cm-gutterElement": { padding: "0 8px 0 12px" },
  ".cm-line": { padding: "0 12px" },
  ".cm-activeLine": { background: "transparent" },
  "&.cm-focused .cm-activeLine": { background: "var(--hover)" },
  ".cm-tooltip, .cm-panels": { background: "var(--surface)", color: "var(--text)", border: "1px solid var(--line)" },
});

class CodeEditor extends HTMLElement {
  connectedCallback(): void {
    const field = this.querySelector("textarea");
    if (!field || this.shadowRoot) return;
    const root = this.attachShadow({ mode: "open" });
    const view = new EditorView({
      parent: root,
      root,
      doc: field.value,
      extensions: [
        [lineNumbers(), history(), indentOnInput(), bracketMatching(), highlightActiveLine(), EditorView.lineWrapping],
        [yaml(), syntaxHighlighting(highlighting), theme],
        keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap, indentWithTab]),
        EditorView.contentAttributes.of({ "aria-label": this.dataset.label ?? "", tabindex: "0" }),
        EditorView.updateListener.of((update) => {
          if (!update.docChanged) return;
          field.value = update.state.doc.toString();
          edited(this);
        }),
      ],
    });
    const lineAt = (number: number) => view.state.doc.line(Math.min(Math.max(number || 1, 1), view.state.doc.lines));

    field.addEventListener("input", () => {
      view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: field.value } });
    });
    this.addEventListener("problems", (event) => {
      const diagnostics = (event as CustomEvent<LineProblem[]>).detail.map(({ line, message, severity }) => {
        const { from, to, text } = lineAt(line);
        return { from: from + Math.max(text.search(/\S/), 0), to, message, severity };
      });
      view.dispatch(setDiagnostics(view.state, diagnostics));
    });
    this.addEventListener("reveal", (event) => {
      view.dispatch({ selection: { anchor: lineAt((event as CustomEvent<number>).detail).to }, scrollIntoView: true });
      view.focus();
    });
  }
}

customElements.define("code-editor", CodeEditor);
