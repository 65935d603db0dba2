package document

import "rollcall/domain/source"

// Standalone is YAML with the environment spelt out, where the author left that to the request.
func (d *Document) Standalone() (string, error) {
	tree, isParsed := d.origin.(*source.Tree)
	if d.text == "" || d.Metadata.Environment == "" || isParsed && tree.Scalar("metadata", "environment") != "" {
		return d.YAML()
	}
	editor, err := source.Edit(d.text)
	if err != nil {
		return "", err
	}
	if _, found, err := editor.Get("metadata", "environment"); found || err != nil {
		return d.text, err
	}
	body, err := render(d.Metadata.Environment)
	if err != nil {
		return "", err
	}
	return editor.With(body, "metadata", "environment")
}
