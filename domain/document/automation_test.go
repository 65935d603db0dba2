package document_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

func decodeSpec(kind document.Kind, spec string) (*document.Document, error) {
	var report fault.Report
	text := "apiVersion: rollcall/v1\nkind: " + string(kind) + "\nmetadata: {name: shop}\nspec: {" + spec + "}\n"
	doc, _ := document.Decode(source.Read(source.File{Name: "shop.yaml", Content: []byte(text)}, &report)[0], document.DefaultEnvironment, &report)
	return doc, report.Err()
}

func TestAutomationIsRefusedWithItsField(t *testing.T) {
	t.Parallel()
	const images = `template: {images: {app_image: ""}}, `
	type refusal struct{ spec, field, message string }
	for kind, refusals := range map[document.Kind][]refusal{
		document.KindNodeSet: {
			{images + `triggers: {images: [{from: "app:v1"}]}`, "triggers.images[0].to", "names no image variable"},
			{images + `triggers: {images: [{from: "app:v1", to: [app_imgae]}]}`, "triggers.images[0].to[0]", `did you mean "app_image"`},
			{images + `triggers: {images: [{from: app, to: [app_image]}]}`, "triggers.images[0].from", "STREAM:TAG"},
			{images + `triggers: {images: [{from: "a:v1", to: [app_image]}, {from: "b:v1", to: [app_image]}]}`, "triggers.images[1].to[0]", "set from a:v1"},
			{`triggers: {images: [{from: "app:v1", to: [pool.image]}]}`, "triggers.images[0].to[0]", "no pool"},
			{`rollout: {windows: [{from: "22:00", to: "25:00"}]}`, "rollout.windows[0].to", "not a time of day"},
			{`rollout: {windows: [{from: "22:00"}]}`, "rollout.windows[0].to", "closes"},
			{`rollout: {windows: [{from: "22:00", to: "22:00"}]}`, "rollout.windows[0].to", "closes as it opens"},
			{`rollout: {windows: [{days: [Mon-Fri]}]}`, "rollout.windows[0].days[0]", "not a day"},
			{`rollout: {windows: [{days: [Mon], timeZone: Mars/Olympus}]}`, "rollout.windows[0].timeZone", "time zone"},
			{`rollout: {windows: [{days: [Mon], timeZone: Local}]}`, "rollout.windows[0].timeZone", "time zone"},
			{`rollout: {soak: 30}`, "rollout.soak", "unit"},
			{`rollout: {onFailure: retry}`, "rollout.onFailure", "stop or rollback"},
			{`rollout: {approval: true}`, "rollout.approval", "required or none"},
			{`rollout: {checks: [{http: "{address}/healthz"}]}`, "rollout.checks[0].http", "URL"},
			{`rollout: {checks: [{http: "http://{host}/"}]}`, "rollout.checks[0].http", "{host} stands for nothing"},
			{`rollout: {checks: [{tcp: 70000}]}`, "rollout.checks[0].tcp", "port"},
			{`rollout: {checks: [{tcp: 22, playbook: smoke}]}`, "rollout.checks[0]", "exactly one"},
			{`schedules: [{cron: "0 3 * *", probe: true}]`, "schedules[0].cron", "not a schedule"},
			{`schedules: [{cron: "0 3 30 2 *", probe: true}]`, "schedules[0].cron", "never comes"},
			{`schedules: [{cron: "TZ=UTC", probe: true}]`, "schedules[0].cron", "timeZone"},
			{`schedules: [{cron: "@daily"}]`, "schedules[0].playbook", "name a playbook"},
			{`schedules: [{cron: "@daily", probe: true, check: true}]`, "schedules[0].probe", "runs no playbook"},
		},
		document.KindImageStream: {
			{`tags: {"a b": {ref: app}}`, "tags.a b", "letters"},
			{`tags: {v1: {ref: "{{ lookup('pipe', 'id') }}"}}`, "tags.v1.ref", "template"},
			{`tags: {v1: {ref: app, follow: app}}`, "tags.v1.follow", "either"},
			{`tags: {v1: {follow: "https://registry.example.test/app"}}`, "tags.v1.follow", "not a tag"},
			{`tags: {v1: {follow: app, every: 5ms}}`, "tags.v1.every", "once a second"},
			{`localRepository: "mirror.example.test/app:v1"`, "localRepository", "without a tag"},
		},
	} {
		for _, want := range refusals {
			_, err := decodeSpec(kind, want.spec)
			got, _ := errors.AsType[*fault.Error](err)
			if got == nil || len(got.Problems) != 1 || got.Problems[0].Field != "spec."+want.field || !strings.Contains(got.Problems[0].Message, want.message) {
				t.Errorf("%s\ngot %v\nwant one problem at %s with %q", want.spec, err, want.field, want.message)
			}
		}
	}
}

func TestGuardsSurviveBeingStored(t *testing.T) {
	t.Parallel()
	doc, err := decodeSpec(document.KindNodeSet, `rollout: {canary: 10%, soak: 90m, onFailure: rollback, approval: required, after: [db],
  checks: [{http: "http://{address}/", timeout: 2m}, {tcp: 22}, {playbook: smoke}],
  windows: [{days: [sunday], from: "00:00", to: "24:00", timeZone: Asia/Kolkata}, {from: "9:30", to: "04:00"}]}`)
	if err != nil {
		t.Fatal(err)
	}
	want := doc.Spec.(*document.NodeSet).Rollout
	stored, err := json.Marshal(want)
	var got document.Policy
	if err := errors.Join(err, json.Unmarshal(stored, &got)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s came back as %+v: %v", stored, got, err)
	}
}

func TestCheckTarget(t *testing.T) {
	t.Parallel()
	variable := func(name string) (string, bool) { return "a/b?c", name == "site" }
	for want, check := range map[string]document.Check{
		"[2001:db8::1]:22":                     {TCP: "22"},
		"http://[2001:db8::1]/web-1/a%2Fb%3Fc": {HTTP: "http://{address}/{name}/{vars.site}"},
	} {
		if got, err := check.Target("web-1", "2001:db8::1", variable); got != want || err != nil {
			t.Errorf("%s aims at %q (%v), want %q", check, got, err, want)
		}
	}
	if _, err := (document.Check{TCP: "{address}:{vars.port}"}).Target("web-1", "192.0.2.1", variable); err == nil {
		t.Error("a missing variable went unnoticed")
	}
}
