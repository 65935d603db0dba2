package form

import (
	"slices"

	"rollcall/domain/merge"
)

// Merge combines two edits of one text, field by field. Where they clash it keeps
// mine, and counts that. Package merge says what the clashes are, and takes a choice.
func Merge(base, mine, theirs string) (merged string, clashes int) {
	merged, open := merge.Texts(base, mine, theirs, nil)
	return merged, len(open)
}

// WithValues returns the text of a Secret with the same content for each of the named values.
func WithValues(secret string, names []string, content string) (string, error) {
	editor, root, err := open(secret)
	if err != nil {
		return "", err
	}
	for _, row := range variables("", "").rowsOf(find(root, "spec.values")) {
		if slices.Contains(names, row.key.Value) {
			assign(row.value, text(content))
		}
	}
	return write(editor, root)
}
