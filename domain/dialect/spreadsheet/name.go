package spreadsheet

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"rollcall/domain/document"
	"rollcall/domain/fault"
)

// DefaultName is that of a node set whose file gives it none.
const DefaultName = "hosts"

var (
	accents   = regexp.MustCompile(`\pM`)
	notInName = regexp.MustCompile(`[^a-z0-9]+`)
)

// Target says which node set gets the hosts whose rows name none.
type Target struct {
	Environment string
	// Name, if it is set, settles it.
	Name string
	// ByFile takes the file's name although DefaultName is free.
	ByFile bool
	// Saved returns a stored document, or nil. It is nil where nothing is stored.
	Saved func(document.Key) *document.Document
}

func (t Target) saved(kind document.Kind, name string) *document.Document {
	if t.Saved == nil {
		return nil
	}
	return t.Saved(kind.Key(t.Environment, name))
}

// nameFor sends a file back to the node set that it made, and a new file to one of its own.
// Scripts rely on the first file's being called DefaultName.
func (t Target) nameFor(hosts []host, report *fault.Report) string {
	if t.Name != "" {
		return t.Name
	}
	own := nameOfFile(hosts[0].at.File)
	names := []string{own, own + "-" + DefaultName, DefaultName}
	listed := map[string]bool{}
	isGroup := own == "all" || own == "ungrouped" || t.saved(document.KindGroup, own) != nil
	for _, h := range hosts {
		listed[h.name], isGroup = true, isGroup || slices.Contains(h.Groups, own)
	}
	for _, name := range names {
		if set := t.saved(document.KindNodeSet, name); set != nil && set.HasAnyNode(listed) {
			return name
		}
	}
	if own == DefaultName || !t.ByFile && t.saved(document.KindNodeSet, DefaultName) == nil {
		return DefaultName
	}
	if isGroup { // which every host of a node set of that name would join
		own = names[1]
	}
	if !t.ByFile && t.saved(document.KindNodeSet, own) != nil {
		report.Errorf(fault.Position{File: hosts[0].at.File}, "NodeSet %s has other hosts than this file; name a node set with --name, and use --add to keep the hosts that it has", own)
	}
	return own
}

// nameOfFile makes "racks-zurich" of "Racks Zürich.csv". What has no ending is a pipe or a request's body.
func nameOfFile(file string) string {
	const longest = 63
	stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
	name := notInName.ReplaceAllString(accents.ReplaceAllString(norm.NFD.String(strings.ToLower(stem)), ""), "-")
	if name = strings.Trim(name[:min(len(name), longest)], "-"); name == "" || path.Ext(file) == "" {
		return DefaultName
	}
	return name
}
