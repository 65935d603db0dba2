package clouds_test

import (
	"strings"
	"testing"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
)

func TestAnUnsavedCloudIsTriedOnlyByWhoeverCouldSaveIt(t *testing.T) {
	Run(t, func(f *Fleet) {
		try := func(grants, name, spec string) (fleet.CloudTrial, error) {
			parsed, err := access.ParseGrants(grants)
			f.Must(err)
			return f.TryCloud(access.WithActor(f.Ctx, access.Actor{Name: "someone", Grants: parsed}), documenttest.YAML(document.KindCloud, name, spec))
		}
		const way, enough = `vsphere: {url: "https://vcenter.invalid", credentials: vcenter}`, "operator secret:vcenter"
		for _, grants := range []string{"viewer secret:*", "operator"} {
			_, err := try(grants, `""`, way)
			f.Refused(err, fault.Forbidden)
		}

		trial, err := try(enough, `""`, way+", machineTypes: [{name: unfinished}]")
		f.Must(err)
		Equal(f, "whether a cloud passes of which only the way in is finished", trial.OK, true)
		for spec, problem := range map[string]string{"": "names no vCenter", `libvirt: {uri: "qemu://system"}`: "spec.libvirt.uri: expected a URI"} {
			trial, err := try(enough, "new", spec)
			f.Must(err)
			f.Says(strings.Join(trial.Problems, " "), problem)
		}
	})
}
