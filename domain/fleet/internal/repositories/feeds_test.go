package repositories_test

import (
	"context"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/source"
)

// rotating is a Vault with one password, which counts its readings.
type rotating struct {
	password string
	readings int
}

func (r *rotating) Read(context.Context, document.Vault, map[string]string) (source.Ordered[string], int, error) {
	r.readings++
	return source.Ordered[string]{{Name: "password", Value: r.password}}, r.readings, nil
}

func TestARepositorysSecretFollowsVaultWhichNoRefMayAsk(t *testing.T) {
	vault := &rotating{password: "first"}
	l := newLab(t, func(config *fleet.Config) { config.Vaults = vault })
	from := func(url string) string {
		return l.documents("template: {varsFrom: [{secret: shop}]}") +
			documenttest.YAML(document.KindSecret, "shop", "from: {vault: {url: '"+url+"', path: shop, credentials: vcenter}}")
	}
	l.push("rollcall.yaml", from("https://127.0.0.1:8200"))
	l.follow(bothSets)

	vault.password = "second"
	plan, err := l.FetchSecret(l.Ctx, "shop")
	l.Must(err)
	Equal(l.Fleet, "the machines that a rotation reaches", len(touched(plan)), 3)
	l.push("README.md", "")
	Equal(l.Fleet, "what the next commit changes", len(l.sync().Documents), 0)

	l.push("rollcall.yaml", from("https://127.0.0.1:9"))
	_, err = l.PlanRef(l.Ctx, infra, fleet.Ref{})
	l.Must(err)
	Equal(l.Fleet, "the readings", vault.readings, 2)
}
