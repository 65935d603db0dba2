package api

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
)

// WarningPrefix starts a Warning header, whose text follows in quotes.
const WarningPrefix = "299 - "

type warningKey struct{}

// warnOfUnknownEnvironment keeps a mistyped environment from passing for an empty one. It is
// not refused, since a program may well read an environment before it has saved anything there.
func (a *api) warnOfUnknownEnvironment(call huma.Context, next func(huma.Context)) {
	r, w := humachi.Unwrap(call)
	if name := call.Query("environment"); r.Method == http.MethodGet && name != "" && name != document.DefaultEnvironment {
		if err := a.Fleet.CheckEnvironment(call.Context(), name); fault.Is(err, fault.NotFound) {
			w.Header().Set("Warning", WarningPrefix+strconv.QuoteToASCII(err.Error()))
			// A list never holds the name of what its reader may not see, even one that they gave.
			call = huma.WithValue(call, warningKey{}, strings.Replace(err.Error(), strconv.Quote(name), "of that name", 1))
		}
	}
	next(call)
}

// repeatWarning puts the request's warning in its answer, if that is a list.
func repeatWarning(ctx context.Context, body any) {
	list, isList := body.(interface{ Warn(string) })
	if warning, has := ctx.Value(warningKey{}).(string); has && isList {
		list.Warn(warning)
	}
}

func (a *api) concernRoutes() {
	answer(a, http.StatusOK, "GET /needs", "List what waits for a person, yours first", func(ctx context.Context, in *struct {
		InEnvironment
		Paged
	}) (paging.Page[fleet.Concern], error) {
		concerns, err := a.Fleet.Concerns(ctx, in.Environment)
		if err != nil {
			return paging.Page[fleet.Concern]{}, err
		}
		return paging.Slice(concerns, in.page())
	})
}
