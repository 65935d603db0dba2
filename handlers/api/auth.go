package api

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
)

type requestKey struct{}

// authenticate takes only a token, never a cookie, so no other site can make a browser call the API.
func (a *api) authenticate(call huma.Context, next func(huma.Context)) {
	r, w := humachi.Unwrap(call)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	scheme, token, _ := strings.Cut(call.Header("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		token = ""
	}
	ctx, done, err := a.identify(call, strings.TrimSpace(token))
	if err != nil {
		if fault.Is(err, fault.Unauthenticated) {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		a.problemOf(call.Context(), err).write(w)
		return
	}
	defer done()
	next(huma.WithValue(huma.WithContext(call, ctx), requestKey{}, r))
}

// machineTokenRoutes are all that a machine's token may call.
var machineTokenRoutes = []string{
	"/provisioning-info", "/machines/{name}/provisioning", "/machines/{name}/seed/{file}",
	"/machines/{name}/lxd-profiles", "/machines/{name}/lxd-profiles/{profile}",
}

// identify accepts a machine's token for its own routes, also as the password of a URL, which is all that cloud-init can send.
func (a *api) identify(call huma.Context, bearer string) (ctx context.Context, done func(), err error) {
	r, _ := humachi.Unwrap(call)
	_, password, _ := r.BasicAuth()
	token := cmp.Or(password, bearer)
	if !fleet.IsMachineToken(token) {
		return access.Authenticate(call.Context(), a.Access.TokenActor, bearer)
	}
	if ctx, err = a.Fleet.AsMachine(call.Context(), token); err == nil && !slices.Contains(machineTokenRoutes, call.Operation().Path) {
		err = fault.New(fault.Forbidden, "A machine's token reads only its provisioning info, seed and LXD profiles; use an API token.")
	}
	return ctx, func() {}, err
}
