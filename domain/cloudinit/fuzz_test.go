package cloudinit_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"rollcall/domain/cloudinit"
	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// The file that a machine boots with says what its author's did, and is written the same way once more.
func FuzzUserData(f *testing.F) {
	for _, userData := range []string{
		"#!/bin/sh\n\techo {{ done }} \r\n", " \n", "echo",
		"#cloud-config\r\npackages: [jq, jq, [curl, 8.5]]\r\npostruncmd: [last]\r\nruncmd: [[echo, 'on']]\r\n",
		"#cloud-config\nwrite_files:\n- &f {path: /a, permissions: 0644, content: \"a\\n\"}\n- <<: *f\nssh_authorized_keys: []\nswap: {size: 1.5e+3}",
		"#cloud-config\nruncmd: reboot\n", "#cloud-config\npackages: {apt: [jq]}\n", "#cloud-config\na: 1\n---\nb: 2\n", "#cloud-config\n- a: 1\n",
	} {
		f.Add(userData)
	}
	f.Fuzz(func(t *testing.T, userData string) {
		settings, err := cloudinit.Read(userData)
		if err != nil || !utf8.ValidString(userData) { // as no document holds
			return
		}
		written := string(cloudinit.UserData(settings))
		again := read(t, written)
		if rewritten := string(cloudinit.UserData(again)); rewritten != written {
			t.Errorf("got:\n%s\nwant:\n%s", rewritten, written)
		}
		if script := value.String(userData).String(); strings.HasPrefix(userData, "#!") && !strings.Contains(value.Mapping(again).String(), script) {
			t.Errorf("the script is not in:\n%s", written)
		}
		for _, setting := range lastOfEach(userData) {
			name := setting.Name
			if name == "preruncmd" || name == "postruncmd" {
				name = "runcmd"
			}
			got, _ := again.Get(name)
			if !got.Equal(setting.Value) && (!cloudinit.Appends(name) || !holdsItems(got, setting.Value)) {
				t.Errorf("%s is %s, want %s", name, got, setting.Value)
			}
		}
	})
}

// lastOfEach returns the settings in a text, less those that a later document of it sets again.
func lastOfEach(userData string) (settings value.Map) {
	if !strings.HasPrefix(userData, "#cloud-config") {
		return nil
	}
	var report fault.Report
	for _, tree := range source.Read(source.File{Content: []byte(userData)}, &report) {
		var part value.Map
		tree.Decode(&part, &report, source.Options{})
		for _, setting := range part {
			settings.Set(setting.Name, setting.Value)
		}
	}
	return settings
}

func holdsItems(list, items value.Value) bool {
	if items.Kind() != value.KindList && items.Kind() != value.KindNull {
		items = value.List(items)
	}
	return !slices.ContainsFunc(items.Members(), func(item value.Member) bool {
		return !slices.ContainsFunc(list.Members(), func(held value.Member) bool { return held.Value.Equal(item.Value) })
	})
}
