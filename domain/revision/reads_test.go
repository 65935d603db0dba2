package revision_test

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
)

var shop = documenttest.YAML(document.KindNodeSet, "shop", `playbooks: [site], template: {vars: {
		url: "http://x:{{ port }}", backends: "{{ groups.web | map('extract', hostvars, 'port') }}", allowed: []}},
	nodes: {
		web-1: {groups: [web], address: w1.test, vars: {port: 81, motd: one}, varsFrom: [{secret: pass}]}, web-2: {groups: [web], vars: {port: 82}},
		lb: {groups: [balancers], address: lb.test}, db: {groups: [data], vars: {port: 5432}}}`) +
	documenttest.YAML(document.KindGroup, "data", `vars: {allowed: "{{ groups.web }}"}`) +
	documenttest.YAML(document.KindSecret, "pass", "values: {token: first}") +
	documenttest.YAML(document.KindPlaybook, "site", "git: {url: /srv/ops}, path: site.yml")

var shopFiles = map[string]string{
	"site.yml": "- {hosts: all, roles: [common]}\n- {hosts: web, roles: [web]}\n" +
		"- import_playbook: lb.yml\n- {hosts: 'all:!web:!lb', roles: [db]}",
	"lb.yml":                      "- {hosts: balancers, roles: [{role: lb}]}",
	"roles/common/tasks/main.yml": "- ping:",
	"roles/web/tasks/main.yml":    "- template: {src: conf.j2, dest: /a}",
	"roles/web/templates/conf.j2": "{{ port }} {{ motd }} {{ hostvars[inventory_hostname].port }}",
	"roles/db/tasks/main.yml":     `- {template: {src: "{{ item }}.j2", dest: /a}, when: "inventory_hostname in groups['data']"}`,
	"roles/lb/tasks/main.yml":     "- ansible.builtin.template: src=conf.j2 dest=/a",
	"roles/lb/templates/conf.j2":  "nothing",
}

func snapshotOf(files ...map[string]string) revision.Snapshot {
	texts := map[string]string{}
	for _, more := range files {
		maps.Copy(texts, more)
	}
	return revision.Snapshot{Commit: "c", Files: texts, OtherTexts: texts, Playbook: texts["site.yml"]}
}

func compileShop(t testing.TB, text string, files map[string]string) (*revision.Revision, string) {
	t.Helper()
	var report fault.Report
	docs := documenttest.Read(text, &report)
	commit := snapshotOf(shopFiles, files).Judge(docs[document.KindPlaybook.Key("", "site")].Spec.(*document.Playbook))
	input := revision.Input{Input: inventory.Input{Documents: docs, Digest: func(secret string) string { return fmt.Sprint(len(secret)) }}}
	input.Commits = map[string]revision.Commit{"site": commit}
	revisions, _ := revision.Compile(input, &report)
	if report.Failed() {
		t.Fatal(report.Err())
	}
	return revisions[0], fmt.Sprint(report.Warnings())
}

// outdated returns the hosts of both revisions whose fingerprints differ, and the reasons.
func outdated(t *testing.T, before, after *revision.Revision) (hosts, reasons string) {
	t.Helper()
	var names, changes []string
	for _, old := range before.Inventory.Hosts {
		for _, host := range after.Inventory.Hosts {
			if host.Name != old.Name {
				continue
			}
			diff := revision.Diff(revision.Machine{Revision: before, Host: old}, revision.Machine{Revision: after, Host: host})
			if differs := before.Fingerprint(old) != after.Fingerprint(host); differs != (len(diff) > 0) {
				t.Errorf("%s: differs is %t, with the reasons %v", host.Name, differs, diff)
			}
			for _, change := range diff {
				changes = append(changes, fmt.Sprintf("%s: %s %s > %s", host.Name, change.Field, change.Before, change.After))
			}
			if len(diff) > 0 {
				names = append(names, host.Name)
			}
		}
	}
	return strings.Join(names, " "), strings.Join(changes, "\n")
}

func TestAHostIsOutOfDateWhenWhatItReadsChanges(t *testing.T) {
	t.Parallel()
	edits := map[string][2]string{
		"port": {"port: 81", "port: 91"}, "motd": {"motd: one", "motd: two"}, "dbport": {"port: 5432", "port: 5433"}, "address": {"w1.test", "w9.test"},
		"newweb": {"lb: {", "web-3: {groups: [web]}, lb: {"}, "newdb": {"lb: {", "db-2: {groups: [data]}, lb: {"}, "token": {"first", "second"},
	}
	const everything = "port motd dbport address newweb newdb token"
	template := func(text string) map[string]string { return map[string]string{"roles/lb/templates/conf.j2": text} }
	tasks := func(text string, more ...string) map[string]string {
		files := map[string]string{"roles/lb/tasks/main.yml": text}
		for i := 0; i < len(more); i += 2 {
			files[more[i]] = more[i+1]
		}
		return files
	}
	const loop = "{% for h in groups['web'] %}{{ hostvars[h].port }}{% endfor %}"
	for _, test := range []struct {
		files map[string]string
		// reaches are the edits that put the load balancer out of date.
		reaches, warning string
	}{
		{files: template("{# hostvars #} groups {{ user.groups }} {% raw %}{{ hostvars }}{% endraw %} {{ hostvars[inventory_hostname]['motd'] }}")},
		{files: template(loop), reaches: "port newweb"},
		{files: template("{%- for h in groups.web | sort -%}{{ hostvars[h]['url'] }}{% endfor %}"), reaches: "port newweb"},
		{files: template("{{ backends }}"), reaches: "port newweb"},
		{files: template("{{ lookup('vars', 'back' ~ x) }}"), reaches: "port newweb"},
		{files: template("{{ groups.web | map('extract', hostvars) | map(attribute='motd') }}"), reaches: "motd newweb"},
		{files: template("{{ groups.web | map('extract', hostvars, ['ansible_default_ipv4', 'address']) }}"), reaches: "address newweb"},
		{files: template("{{ hostvars[groups['data'][0]].port }}"), reaches: "dbport newdb"},
		{files: template("{{ hostvars['web-1'].get('token') }}"), reaches: "token"},
		{files: template("{{ hostvars[primary].port }}"), reaches: "port dbport"},
		{files: template("{{ groups[which] }}"), reaches: "newweb newdb"},
		{files: template("{{ hostvars.db[which] }}"), reaches: "dbport newweb port", warning: "computed name"},
		{files: template("{{ hostvars | to_json }}"), reaches: everything, warning: "for the hosts balancers, hostvars is passed on whole"},
		{files: tasks(`- {debug: {var: "hostvars[item].motd"}, loop: "{{ groups.web }}"}`), reaches: "motd newweb"},
		{files: tasks("- {ping: , delegate_to: web-1}\n- {ping: , delegate_to: localhost}"), reaches: "address"},
		{
			files:   tasks("- include_tasks: more.yml", "tasks/more.yml", "- template: {src: a.tpl}", "templates/a.tpl", "{% include 'b' %}", "templates/b", loop),
			reaches: "port newweb",
		},
		{files: tasks("- ping:", "roles/lb/meta/main.yml", "dependencies: [pool]", "roles/pool/defaults/main.yml", `a: "`+loop+`"`), reaches: "port newweb"},
		{files: tasks(`- debug: {msg: "{{ peers }}"}`, "group_vars/all.yml", `peers: "{{ groups.data }}"`), reaches: "newdb"},
		{files: tasks(`- template: {src: "{{ item }}"}`, "conf/lb.cfg", loop, "README.md", "{{ hostvars }}"), reaches: "port newweb"},
		{files: tasks("- vendor.tools.render: {src: templates/lb.cfg}", "templates/lb.cfg", loop), reaches: "port newweb"},
		{files: template("{{ lookup('template', inventory_dir ~ '/lb.cfg') }}"), reaches: everything, warning: "lb.cfg is not among its files"},
		{files: tasks("- copy: {content: a, dest: /etc/app/templates/a.conf}")},
		{files: tasks("- include_role: {name: vendor.proxy}"), reaches: everything, warning: "the role vendor.proxy is not among its files"},
		{files: tasks(`- debug: {msg: "{{ q('peers') }}"}`, "lookup_plugins/peers.py", "variables['hostvars']"), reaches: everything, warning: "peers.py"},
		{
			files:   tasks(`- debug: {msg: "{{ hostvars['web-1'].banner }}"}`, "roles/web/tasks/main.yml", `- set_fact: {banner: "{{ motd }}"}`),
			reaches: "motd", warning: "other hosts read banner, which set_fact",
		},
	} {
		before, warnings := compileShop(t, shop, test.files)
		if !strings.Contains(warnings, test.warning) || test.warning == "" && strings.Contains(warnings, "playbooks") {
			t.Errorf("%v: the warnings are %s", test.files, warnings)
		}
		for name, edit := range edits {
			want := map[string]string{"dbport": "db", "newweb": "", "newdb": ""}[name]
			if want == "" && !strings.HasPrefix(name, "new") {
				want = "web-1"
			}
			after, _ := compileShop(t, strings.Replace(shop, edit[0], edit[1], 1), test.files)
			hosts, _ := outdated(t, before, after)
			reached := strings.Contains(" "+test.reaches+" ", " "+name+" ")
			if strings.Contains(hosts, "lb") != reached || strings.TrimSpace(strings.Replace(hosts, "lb", "", 1)) != want {
				t.Errorf("%v: %s puts %q out of date", test.files, name, hosts)
			}
		}
	}
}

func TestWhoReadsAndWhy(t *testing.T) {
	t.Parallel()
	const web = "roles/web/tasks/main.yml"
	for _, test := range []struct{ file, text, old, updated, hosts, reason string }{
		{"roles/lb/templates/conf.j2", "{{ backends }}", "port: 81", "port: 91", "web-1 lb", "lb: hostvars.web-1.port 81 > 91"},
		{"roles/lb/templates/conf.j2", "{{ hostvars['web-1'].token }}", "first", "second", "web-1 lb", "lb: hostvars.web-1.token "},
		{"roles/common/tasks/main.yml", `- debug: {msg: "{{ allowed }}"}`, "lb: {", "w: {groups: [web]}, lb: {", "db", "> web-1, web-2, w"},
		{web, "- debug: {var: ansible_play_hosts}", "lb: {", "w: {groups: [web]}, lb: {", "web-1 web-2", "groups.web"},
		{web, "- {ping: , run_once: true}", "lb: {", "w: {groups: [web]}, lb: {", "", ""},
		{web, "- {ping: , run_once: true}", "web-1: {", "w: {groups: [web]}, web-1: {", "web-1 web-2", "groups.web[0] web-1 > w"},
		{web, `- {command: "{{ motd }}", run_once: true, register: out}`, "motd: one", "motd: two", "web-1 web-2", "web-2: hostvars.web-1.motd"},
		{web, `- {command: "{{ motd }}", run_once: true}`, "motd: one", "motd: two", "web-1", ""},
	} {
		files := map[string]string{test.file: test.text}
		before, _ := compileShop(t, shop, files)
		after, _ := compileShop(t, strings.Replace(shop, test.old, test.updated, 1), files)
		hosts, reasons := outdated(t, before, after)
		if hosts != test.hosts || !strings.Contains(reasons, test.reason) || strings.Contains(reasons, "second") {
			t.Errorf("%s, with %s: %q are out of date:\n%s", test.text, test.updated, hosts, reasons)
		}
	}
}

func TestGroupsChooseAmongTheVariablesBesideAPlaybook(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]string{"group_vars/canary.yml": "web-2 lb", "group_vars/all.yml": "web-2"} {
		files := map[string]string{"roles/lb/templates/conf.j2": "{{ groups.web | map('extract', hostvars, 'weight') }}", file: "weight: 1"}
		before, _ := compileShop(t, shop, files)
		after, _ := compileShop(t, strings.Replace(shop, "web-2: {groups: [web]", "web-2: {groups: [web, canary]", 1), files)
		if hosts, reasons := outdated(t, before, after); hosts != want {
			t.Errorf("with %s, %q are out of date, want %q:\n%s", file, hosts, want, reasons)
		}
	}
}

func TestAWatchThatMissesWhatThePlaybookNamesIsWarnedOf(t *testing.T) {
	t.Parallel()
	snapshot := snapshotOf(shopFiles, map[string]string{"lb.yml": "- {hosts: lb, tasks: [copy: {src: motd}]}", "files/motd": "", "files/other": ""})
	for watch, want := range map[string]string{"roles": "[the playbook uses files/motd, where", "files": "[]", "": "[]"} {
		spec := &document.Playbook{Git: &document.Git{}, Path: "site.yml", Watch: strings.Fields(watch)}
		if got := fmt.Sprint(snapshot.Judge(spec).Warnings); !strings.HasPrefix(got, want) {
			t.Errorf("watching %q warns %s, want %s", watch, got, want)
		}
	}
}

func TestThePlaybooksOfARepositoryShareAWarning(t *testing.T) {
	t.Parallel()
	var report fault.Report
	docs := documenttest.Read(shop+documenttest.YAML(document.KindPlaybook, "lb", "git: {url: /srv/ops}, path: lb.yml"), &report)
	commit := revision.Commit{ID: "c", Warnings: []string{"group_vars overrides variables"}}
	input := revision.Input{Input: inventory.Input{Documents: docs, Digest: strings.ToUpper}, Commits: map[string]revision.Commit{"site": commit, "lb": commit}}
	revision.Compile(input, &report)
	if got := fmt.Sprint(report.Warnings()); strings.Count(got, "overrides") != 1 || !strings.Contains(got, "1 more place") {
		t.Errorf("the warnings are %s", got)
	}
}

func TestAPlaybookThatCannotBeReadReadsEverything(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"- import_playbook: vendor.tools.site", "- {import_playbook: lb.yml, vars: {a: 1}}", "$ANSIBLE_VAULT;1.1;AES256"} {
		files := map[string]string{"lb.yml": text}
		before, warnings := compileShop(t, shop, files)
		after, _ := compileShop(t, strings.Replace(shop, "motd: one", "motd: two", 1), files)
		if hosts, _ := outdated(t, before, after); hosts != "web-1 web-2 lb db" || strings.Count(warnings, "cannot be told") != 1 || !before.NeedsFacts {
			t.Errorf("%s: %q are out of date, with the warnings %s", text, hosts, warnings)
		}
	}
}

func TestAPoolsMembersDoNotDependOnEachOther(t *testing.T) {
	t.Parallel()
	pool := documenttest.YAML(document.KindCloud, "lab", `region: east, zones: [{name: a, datacenter: d, computeCluster: c, datastore: s}],
		machineTypes: [{name: small, cpus: 2, memory: 4Gi}], images: [{name: ubuntu, version: "24.04", template: ubuntu}]`) +
		documenttest.YAML(document.KindNodeSet, "web", `playbooks: [site], pool: {cloud: lab, zones: [a], machineType: small, image: {name: ubuntu}, min: 1}`) +
		documenttest.YAML(document.KindPlaybook, "site", `inline: "- {hosts: all, tasks: [debug: {var: hostvars}]}"`)
	var fingerprints []string
	members := []inventory.Member{{Name: "web-a-1", Zone: "a"}, {Name: "web-a-2", Zone: "a"}}
	for count := range members {
		var report fault.Report
		input := revision.Input{Input: inventory.Input{Documents: documenttest.Read(pool, &report)}}
		input.PoolMembers = map[document.Key][]inventory.Member{document.KindNodeSet.Key("", "web"): members[:count+1]}
		revisions, _ := revision.Compile(input, &report)
		if report.Failed() {
			t.Fatal(report.Err())
		}
		fingerprints = append(fingerprints, revisions[0].Digest()+revisions[0].Fingerprint(revisions[0].Inventory.Hosts[0]))
	}
	if fingerprints[0] != fingerprints[1] {
		t.Errorf("a new member changed the first: %v", fingerprints)
	}
}

func TestOnlyWhatIsReadOfASeenSetCounts(t *testing.T) {
	t.Parallel()
	files := map[string]string{"roles/lb/templates/conf.j2": "{{ backends }}"}
	both := strings.Replace(shop, "playbooks: [site]", "playbooks: [site], sees: [spare]", 1) +
		documenttest.YAML(document.KindNodeSet, "spare", "nodes: {s: {groups: [web], vars: {port: 71, size: 1}}}")
	before, _ := compileShop(t, both, files)
	for old, want := range map[string]string{"port: 71": "lb", "size: 1": ""} {
		after, _ := compileShop(t, strings.Replace(both, old, old+"0", 1), files)
		if hosts, _ := outdated(t, before, after); hosts != want {
			t.Errorf("%s puts %q out of date", old, hosts)
		}
	}
}

func TestAnInexactSetKeepsItsFingerprintsAndIsTold(t *testing.T) {
	t.Parallel()
	inexact := strings.Replace(shop, "playbooks: [site]", "playbooks: [site], exact: false", 1)
	for _, test := range []struct{ file, text, watch, want string }{
		{"roles/lb/templates/conf.j2", "{{ port }}", "", ""},
		{"roles/lb/templates/conf.j2", "{{ backends }}", "", "may read other hosts"},
		{"README.md", "", "", "docs or inventories"},
		{"filter_plugins/a.py", "", ", watch: [roles]", "loads by itself"},
	} {
		text, files := strings.Replace(inexact, "path: site.yml", "path: site.yml"+test.watch, 1), map[string]string{test.file: test.text}
		before, warnings := compileShop(t, text, files)
		if strings.Count(warnings, "spec.exact") != min(len(test.want), 1) || !strings.Contains(warnings, test.want) {
			t.Errorf("%+v: the warnings are %s", test, warnings)
		}
		after, _ := compileShop(t, strings.Replace(text, "port: 81", "port: 91", 1), files)
		if hosts, _ := outdated(t, before, after); hosts != "web-1" {
			t.Errorf("%+v: %q are out of date", test, hosts)
		}
	}
}

func TestWhatAnExactSetWatches(t *testing.T) {
	t.Parallel()
	base := map[string]string{
		"ansible.cfg":                 "[defaults]\nlibrary = /usr/share:./mods ; ours",
		"roles/web/templates/conf.j2": "{{ lookup('password', inventory_dir + '/credentials/db') }}",
		"roles/common/tasks/main.yml": `- copy: {src: "{{ playbook_dir }}/docs/motd.md"}` + "\n- include_vars: ../inventories/shared.yml",
	}
	// Whether a file is watched by default, and with watch: [roles/web].
	for file, want := range map[string][2]bool{
		"README.md": {}, "docs/a.png": {}, "roles/lb/README.md": {}, "inventories/prod/group_vars/all.yml": {}, "hosts.ini": {},
		"inventories/staging/credentials/db": {},
		"roles/lb/files/a.md":                {true}, "roles/lb/templates/README.txt": {true}, "docs/motd.md": {true}, "inventories/shared.yml": {true},
		"roles/inventory/tasks/main.yml": {true}, "roles/unused/tasks/main.yml": {true}, "roles/web/README.md": {false, true},
		"group_vars/all.yml": {true, true}, "vars/a.yml": {true, true}, "filter_plugins/a.py": {true, true}, "library/a.py": {true, true},
		"module_utils/a.py": {true, true}, "ansible.cfg": {true, true}, "roles/requirements.yml": {true, true}, "mods/a.py": {true, true},
		"collections/ansible_collections/a/b/galaxy.yml": {true, true}, "roles/lb/library/a.py": {true, true}, "lb.yml": {true, true},
	} {
		for i, watch := range [][]string{nil, {"roles/web"}} {
			spec := &document.Playbook{Git: &document.Git{}, Path: "site.yml", Watch: watch}
			changed := snapshotOf(shopFiles, base, map[string]string{file: cmp.Or(base[file], "a: 1") + "\n"})
			if differs := snapshotOf(shopFiles, base).Judge(spec).ExactDigest != changed.Judge(spec).ExactDigest; differs != want[i] {
				t.Errorf("%s, watching %v: differs is %t", file, watch, differs)
			}
		}
	}
}

// Each host reads all of every other, so time must grow with the hosts and not with their square.
func BenchmarkPlanningHostsThatReadEverything(b *testing.B) {
	for _, count := range []int{1000, 4000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			var nodes strings.Builder
			for i := range count {
				fmt.Fprintf(&nodes, "h%d: {groups: [web], vars: {port: %d}}, ", i, i)
			}
			text := strings.Replace(shop, "lb: {", nodes.String()+"lb: {", 1)
			files := map[string]string{"roles/common/tasks/main.yml": "- debug: {var: hostvars}"}
			before, _ := compileShop(b, text, files)
			for b.Loop() {
				after, _ := compileShop(b, strings.Replace(text, "port: 81,", "port: 91,", 1), files)
				for i, host := range after.Inventory.Hosts {
					after.Fingerprint(host)
					revision.Diff(revision.Machine{Revision: before, Host: before.Inventory.Hosts[i]}, revision.Machine{Revision: after, Host: host})
				}
			}
		})
	}
}
