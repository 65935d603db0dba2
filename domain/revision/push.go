package revision

// Push is what Git says of a commit, and of those that came with it.
type Push struct {
	Subject string
	// Author is written as "name <address>".
	Author string
	// People are the names and the addresses of the authors and committers of them all.
	People []string
	// DefaultBranch is the one that the repository's HEAD names.
	DefaultBranch string
}
