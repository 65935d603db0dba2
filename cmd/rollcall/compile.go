package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/driver/simplestreams"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/outbound"
	"rollcall/domain/provisioning"
	"rollcall/domain/revision"
)

// compileAll compiles documents by themselves, with addresses allocated afresh.
// It adds to the catalogue the image sources that pools need.
func compileAll(ctx context.Context, catalogue provisioning.Catalogue, docs []*document.Document, report *fault.Report) (document.Set, []*revision.Revision) {
	set := document.Set{}
	for _, doc := range docs {
		doc.Unmask(nil, report)
		if _, isFed := doc.Feed(); isFed && doc.Kind == document.KindNodeSet {
			report.Warnf(doc.At("spec", "nodesFrom"), "only a server reads this source, so its hosts are left out")
			doc = doc.WithFound(nil, new(fault.Report))
		}
		set[doc.Key()] = doc
	}
	// Nothing is stored, so a secret can stand for itself.
	identity := func(secret string) string { return secret }
	input := revision.Input{Input: inventory.Input{Documents: set, Digest: identity}, Placeholders: true, Catalogue: catalogue}
	if !report.Failed() {
		readSources(ctx, catalogue, input.ImageQueries())
	}
	revisions, _ := revision.Compile(input, report)
	return set, revisions
}

// readSources adds to the catalogue what it lacks.
func readSources(ctx context.Context, catalogue provisioning.Catalogue, queries []provisioning.ImageQuery) {
	for _, query := range queries {
		if _, read := catalogue[query]; !read {
			images, err := simplestreams.New(&http.Client{Transport: outbound.Guard{}.Transport()}).Images(ctx, query)
			catalogue[query] = provisioning.Listing{}.Then(images, err, time.Now())
		}
	}
}

// chooseEnvironment picks one, since an inventory never crosses environments.
func chooseEnvironment(asked string, present []string, report *fault.Report) (string, error) {
	chosen := cmp.Or(asked, document.DefaultEnvironment)
	switch {
	case len(present) == 0:
		return "", fault.New(fault.Invalid, "the input has no node set, so there is no inventory; add one with -f")
	case asked == "" && len(present) == 1:
		return present[0], nil
	case !slices.Contains(present, chosen):
		return "", fmt.Errorf("the input has the environments %s; choose one with --environment", strings.Join(present, ", "))
	case asked == "":
		report.Warnf(fault.Position{}, "the input has the environments %s; this is %s, and --environment chooses another", strings.Join(present, ", "), chosen)
	}
	return chosen, nil
}
