package web

import (
	"slices"

	"rollcall/domain/document"
)

// NewParameter says that the reader means to start the environment, and has not mistyped it.
const NewParameter = "new"

// ListsEnvironment reports whether the page at a path, without slashes around it, lists what an environment holds.
func ListsEnvironment(path string) bool {
	return path == "needs" || path == "machines.csv" ||
		path != "import" && slices.ContainsFunc(fleetSections, func(s section) bool { return s.path == path }) ||
		slices.ContainsFunc(document.Kinds(), func(kind document.Kind) bool { return kind.InEnvironment() && kind.Plural() == path })
}

// EmptyEnvironmentBanner tells a page that its environment holds nothing.
func EmptyEnvironmentBanner(name string) Banner {
	return Banner{Look: Look{Warn, "info", "There is no environment " + shorten(name, 80) + " yet."}, Text: "Saving a node set here starts it. If you meant another, choose it above."}
}

// placed names a node set with its environment, also the default one, which could pass for the page's own.
func placed(set document.Key) string { return set.Name + " in " + set.Environment }
