package source

// Has reports whether a path is written, even if its value is null.
func (t *Tree) Has(path ...string) bool {
	_, node := t.walk(path)
	return node != nil
}
