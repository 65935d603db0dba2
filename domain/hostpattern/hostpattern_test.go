package hostpattern_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rollcall/domain/fault"
	"rollcall/domain/hostpattern"
)

const hostsFile = "[web]\nweb-1\nweb-2\nweb-3\n[db]\ndb-1\ndb.example.test\n[eu]\ndb-1\nweb-2\n[site:children]\ndb\nweb\nidle\n[idle]\n[spare]\n"

var site = hostpattern.Inventory{
	Hosts: []string{"web-1", "web-2", "web-3", "db-1", "db.example.test"},
	Groups: []hostpattern.Group{
		{Name: "web", Hosts: []string{"web-1", "web-2", "web-3"}}, {Name: "db", Hosts: []string{"db-1", "db.example.test"}},
		{Name: "eu", Hosts: []string{"db-1", "web-2"}}, {Name: "site", Children: []string{"db", "web", "idle"}}, {Name: "spare"},
	},
}

func TestPatternsSelectWhatAnsibleDoes(t *testing.T) {
	t.Parallel()
	patterns := []string{
		"all", "*", "web", "web-*", "web-?", "web:!web-1", "!web-1:web", "!web", "&eu", "web:&eu", "web:db:!eu", "web-1,db", "web-1, db-1",
		"web[0]", "web[-1]", "web[0:1]", "web[1:]", "web[1:9]", "eu[0]", "site[0:2]", "site:!web[0]", "web[0:1]:db-1",
		"~web-[12]", "~(web|db)-1", "~e", "~web.*:!web-3", "*.test", "web-[!1]", "*-[12]*", "s*", "site,&eu,!db", "web:!spare", "spare:db", "all:!idle",
	}
	var plays []map[string]string
	for _, pattern := range patterns {
		plays = append(plays, map[string]string{"hosts": pattern, "name": "listing"})
	}
	playbook, err := json.Marshal(plays)
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	for name, content := range map[string][]byte{"hosts": []byte(hostsFile), "site.yml": playbook} {
		if err := os.WriteFile(filepath.Join(folder, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	ansible := exec.CommandContext(t.Context(), "ansible-playbook", "-i", "hosts", "--list-hosts", "site.yml")
	ansible.Dir, ansible.Env = folder, append(os.Environ(), "ANSIBLE_HOME="+folder, "LC_ALL=C.UTF-8")
	output, err := ansible.Output()
	listings := strings.Split(string(output), "play #")[1:]
	if err != nil || len(listings) != len(patterns) {
		t.Fatalf("%v:\n%s", err, output)
	}
	for i, pattern := range patterns {
		_, listed, _ := strings.Cut(listings[i], "hosts (")
		want := slices.Sorted(slices.Values(strings.Fields(listed)[1:]))
		got, err := site.Select([]string{pattern})
		if slices.Sort(got); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v; Ansible selects %v", pattern, got, err, want)
		}
	}
}

func TestWhatMatchesNothingIsRefused(t *testing.T) {
	t.Parallel()
	for _, pattern := range []string{"", ",", "!", "wbe", "web,wbe", "web:!wbe-1", "web:&db", "web[3]", "web[-4]", "~web(", "web[", "spare", "spare:!db"} {
		if got, err := site.Select([]string{pattern}); !fault.Is(err, fault.Invalid) {
			t.Errorf("%q: got %v, %v", pattern, got, err)
		}
	}
}

func TestAHostsNameMeansThatHost(t *testing.T) {
	t.Parallel()
	inv := hostpattern.Inventory{Hosts: []string{"web", "b", "2001:db8::1"}, Groups: []hostpattern.Group{{Name: "web", Hosts: []string{"web", "b"}}}}
	for pattern, want := range map[string]string{"web": "web", "!web": "b 2001:db8::1", "2001:db8::1": "2001:db8::1", "all,!2001:db8::1": "web b"} {
		if got, err := inv.Select([]string{pattern}); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, %v; want %s", pattern, got, err, want)
		}
	}
}
