package rollouts_test

import (
	"testing"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/rollout"
)

func TestAFreezeHoldsOnlyTheEnvironmentsThatItNames(t *testing.T) {
	Run(t, func(f *Fleet) {
		environments := []string{"default", "production", "staging"}
		for _, name := range environments {
			f.Save(Hosts("web, environment: "+name, "1", name+"-1"))
		}
		wantFrozen := func(want ...string) {
			f.T.Helper()
			var frozen []string
			for _, name := range environments {
				r := f.Finish(f.Instantiate(f.Ctx, document.KindNodeSet.Key(name, "web"), fleet.Request{Force: true, Selection: fleet.Selection{All: true}}))
				if r.Wait != nil && r.Wait.For == rollout.ForFreeze {
					frozen = append(frozen, name)
					_, err := f.Cancel(f.Ctx, r.Key(), r.Version)
					f.Must(err)
				}
			}
			Equal(f, "what is frozen", frozen, want)
		}
		grants, err := access.ParseGrants("operator:staging")
		f.Must(err)
		narrow := access.WithActor(f.Ctx, access.Actor{Name: "narrow", Grants: grants})

		_, err = f.FreezeEnvironments(f.Ctx, []string{"prodution"}, "Holidays.", time.Time{})
		f.Refused(err, fault.Invalid, `did you mean "production"`)
		_, err = f.FreezeEnvironments(narrow, []string{"staging", "production"}, "Holidays.", time.Time{})
		f.Refused(err, fault.Forbidden, "production")
		_, err = f.FreezeEnvironments(f.Ctx, []string{"production"}, "Holidays.", time.Time{})
		f.Must(err)
		wantFrozen("production")

		_, err = f.FreezeEnvironments(narrow, []string{"staging"}, "A demonstration.", f.Now().Add(time.Hour))
		f.Must(err)
		wantFrozen("production", "staging")
		seen, err := f.Freezes(narrow)
		f.Must(err)
		Equal(f, "the freezes that staging's operator sees", len(seen), 1)
		f.Refused(f.LiftFreeze(narrow), fault.Forbidden)
		f.Pass(time.Hour)
		wantFrozen("production")

		_, err = f.StartFreeze(f.Ctx, "An incident.", time.Time{})
		f.Must(err)
		f.Must(f.LiftFreezeOf(narrow, []string{"staging"}))
		wantFrozen(environments...)
		f.Must(f.LiftFreezeOf(f.Ctx, nil))
		wantFrozen("production")
		f.Must(f.LiftFreeze(f.Ctx))
		wantFrozen()
	})
}
