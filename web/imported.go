package web

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"rollcall/domain/dialect/spreadsheet"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
)

const (
	importedParameter = "document"
	variablesShown    = 8
)

// ImportedURL leads to the node set or the document that was imported, or to a list if there were several.
func ImportedURL(ctx context.Context, plan *fleet.Plan) string {
	var sets, others []document.Key
	for _, change := range plan.Documents {
		switch {
		case change.Action == fleet.Deleted:
		case change.Kind == document.KindNodeSet:
			sets = append(sets, change.Key)
		default:
			others = append(others, change.Key)
		}
	}
	keys := slices.Concat(sets, others)
	if len(sets) == 1 || len(keys) == 1 {
		return DocumentURL(ctx, keys[0])
	}
	listed := url.Values{}
	for _, key := range first(keys, documentsShown) {
		listed.Add(importedParameter, string(key.Kind)+"/"+key.Environment+"/"+key.Name)
	}
	environment := Environment(ctx)
	if len(sets) > 0 && !slices.ContainsFunc(sets, func(set document.Key) bool { return set.Environment == environment }) {
		environment = sets[0].Environment
	}
	if environment == document.DefaultEnvironment {
		environment = ""
	}
	return With("/import/result?"+listed.Encode(), EnvironmentParameter, environment)
}

// importedKeys reads what ImportedURL has written.
func importedKeys(ctx context.Context) (keys []document.Key) {
	for _, listed := range FrameOf(ctx).URL.Query()[importedParameter] {
		if parts := strings.SplitN(listed, "/", 3); len(parts) == 3 && slices.Contains(document.Kinds(), document.Kind(parts[0])) {
			keys = append(keys, document.Kind(parts[0]).Key(parts[1], parts[2]))
		}
	}
	return keys
}

func needsEncoding(refusal *fault.Error) bool {
	return slices.ContainsFunc(cmp.Or(refusal, &fault.Error{}).Problems, func(problem fault.Problem) bool { return problem.Message == spreadsheet.NotUTF8 })
}
