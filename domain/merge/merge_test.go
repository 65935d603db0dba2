package merge_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rollcall/domain/merge"
)

const shop = `# The shop.
apiVersion: rollcall/v1
metadata:   {name: web}

spec:
    template:
        # Ask the platform team first.
        vars:
            http_port: 8080   # behind the balancer
            ntp: [one, two]
            args: [-e, a, -e, b]
            limits: &limits {files: 1, tasks: 1}
            motd: |
              hello
              # not a comment
              bye
        labels: {team: shop}
    nodes:
        # The oldest.
        web-1: {address: 192.0.2.1} # rack a
        web-2:
            address: 192.0.2.2
#       web-0: {}
        web-3: {address: 192.0.2.3}
        web-4: {vars: *limits}
    subnets:
    -   name: front
        cidr: 192.0.2.0/25   # half
    # Not routed.
    -   name: back
        cidr: 192.0.2.128/25
    checks:
      - {tcp: 22, timeout: 1m}
      - {tcp: 80, timeout: 2m}
    zones: [
      east,   # the first
      north,
      west,
    ]
    playbooks: [base, app, site]
    inline: |
      - hosts: all
        tasks:
          # First things first.
          - name: Install
            apt: {name: nginx}

          - name: Start
            service:
              name: nginx
# The end.
`

// edit is pairs of old and new text.
type edit []string

func (e edit) of(t *testing.T, text string) string {
	t.Helper()
	for i := 0; i < len(e); i += 2 {
		if !strings.Contains(text, e[i]) {
			t.Fatalf("the text has no %q", e[i])
		}
		text = strings.Replace(text, e[i], e[i+1], 1)
	}
	return text
}

const (
	labels = "        labels: {team: shop}\n"
	web3   = "        web-3: {address: 192.0.2.3}\n"
	start  = "          - name: Start\n"
)

func TestChangesThatDoNotClash(t *testing.T) {
	t.Parallel()
	// Without a want, the text is to have both edits just as they were made.
	for name, test := range map[string]struct{ mine, theirs, want edit }{
		"an address and a variable": {mine: edit{"192.0.2.3", "192.0.2.33", "192.0.2.2\n", "192.0.2.22\n"}, theirs: edit{"3}\n", "3, vars: {a: 1}}\n"}},
		"braces and a block": {
			edit{"192.0.2.1}", "192.0.2.11}"}, edit{"{address: 192.0.2.1} # rack a", "# rack a\n          address: 192.0.2.1\n          hostName: a"},
			edit{"{address: 192.0.2.1} # rack a", "# rack a\n          address: 192.0.2.11\n          hostName: a"},
		},
		"a section that both add": {
			edit{labels, labels + "        ssh:\n          user: deploy\n"}, edit{labels, labels + "        ssh:\n          port: 2222\n"},
			edit{labels, labels + "        ssh:\n          user: deploy\n          port: 2222\n"},
		},
		"a section that one empties":  {edit{labels, ""}, edit{"team: shop", "team: shop, tier: a"}, edit{"team: shop", "tier: a"}},
		"one value, spelt twice":      {edit{"team: shop", "team: web"}, edit{"team: shop", "team: 'web'"}, edit{"team: shop", "team: web"}},
		"a value and its comment":     {edit{"8080", "81"}, edit{"behind the", "before the"}, edit{"8080   # behind", "81 # before"}},
		"a value and the one above":   {mine: edit{"192.0.2.1}", "192.0.2.9}"}, theirs: edit{"The oldest", "The first", "The end", "Fin", "The shop", "A shop"}},
		"a rename and a change":       {mine: edit{"web-3:", "web-30:", "web-2:", "web-20:"}, theirs: edit{"192.0.2.3", "192.0.2.33", "192.0.2.2\n", "192.0.2.22\n"}},
		"two new hosts":               {edit{web3, web3 + "        a: {}\n"}, edit{web3, web3 + "        b: {}\n"}, nil},
		"items with names":            {mine: edit{"0/25 ", "0/26 ", "name: back", "name: rear"}, theirs: edit{"# half\n", "# half\n        vlan: 1\n", "128/25", "128/26"}},
		"items without names":         {mine: edit{"      - {tcp: 22, timeout: 1m}\n", "", "tcp: 80", "tcp: 81"}, theirs: edit{"2m", "3m"}},
		"a list that both change":     {mine: edit{"one, ", ""}, theirs: edit{"two]", "two, three]"}},
		"a move and a new item":       {edit{"base, app, site", "app, site, base"}, edit{"app, site]", "app, db, site]"}, edit{"base, app, site", "app, db, site, base"}},
		"brackets over several lines": {mine: edit{"east,", "south,"}, theirs: edit{"west,\n", "west,\n      up, # new\n"}},
		"lines of a text":             {mine: edit{"hello", "hi"}, theirs: edit{"bye", "so long"}},
		"one task of a playbook": {
			edit{"{name: nginx}", "{name: caddy}", start, start + "            become: true\n"}, edit{"nginx}", "nginx, state: latest}", start, start + "            become: true\n            tags: a\n"},
			edit{"{name: nginx}", "{name: caddy, state: latest}", start, start + "            become: true\n            tags: a\n"},
		},
		"a play and its tasks":      {mine: edit{"hosts: all", "hosts: web", "{name: nginx}", "{name: caddy}"}, theirs: edit{start, "          - ping:\n" + start}},
		"an anchor and a new alias": {mine: edit{"files: 1", "files: 2"}, theirs: edit{"tasks: 1", "tasks: 3", "3}\n        web-4", "3, vars: {<<: *limits}}\n        web-4"}},
		"an anchor and its copy":    {edit{"files: 1", "files: 2"}, edit{"*limits", "{files: 1, tasks: 3}"}, edit{"files: 1", "files: 2", "*limits", "{files: 2, tasks: 3}"}},
		"an alias whose anchor goes": {
			edit{"&limits ", "", "        web-4: {vars: *limits}\n", ""}, edit{"{team: shop}", "*limits"},
			edit{"&limits ", "", "        web-4: {vars: *limits}\n", "", "{team: shop}", "{files: 1, tasks: 1}"},
		},
		"another indentation": {mine: edit{"web-2:\n    ", "web-2:\n  "}, theirs: edit{"192.0.2.2\n", "192.0.2.22\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := test.want.of(t, shop)
			if test.want == nil {
				want = test.mine.of(t, test.theirs.of(t, shop))
			}
			mine, theirs := test.mine.of(t, shop), test.theirs.of(t, shop)
			got, clashes := merge.Texts(shop, mine, theirs, nil)
			if diff := cmp.Diff(want, got); diff != "" || clashes != nil {
				t.Errorf("clashes %v (-want +got):\n%s", clashes, diff)
			}
			if _, clashes := merge.Texts(shop, theirs, mine, nil); clashes != nil {
				t.Errorf("the other way round, %v clash", clashes)
			}
		})
	}
}

func TestClashes(t *testing.T) {
	t.Parallel()
	for want, test := range map[string]struct{ mine, theirs edit }{
		`spec.template.vars.http_port: "81" or "\"81\""`:                 {edit{"8080", "81"}, edit{"8080", `"81"`}},
		`spec.nodes.web-3.address: "a" or "b"`:                           {edit{"192.0.2.3", "a"}, edit{"192.0.2.3", "b"}},
		`spec.nodes.web-3: "" or "web-3: {address: b}"`:                  {edit{web3, ""}, edit{"192.0.2.3", "b"}},
		`spec.nodes.web-3: "web-3: {address: 192.0.2.3} # keep" or ""`:   {edit{"192.0.2.3}", "192.0.2.3} # keep"}, edit{web3, ""}},
		`spec.nodes.web-3: "web-5: {address: 192.0.2.3}" or ""`:          {edit{"web-3", "web-5"}, edit{web3, ""}},
		`spec.nodes.web-3 (name): "a" or "b"`:                            {edit{"web-3", "a"}, edit{"web-3", "b"}},
		`spec.nodes.web-1 (comment): "# rack b" or "# rack c"`:           {edit{"rack a", "rack b"}, edit{"rack a", "rack c"}},
		`spec.template.labels.team: "" or "team: web"`:                   {edit{labels, ""}, edit{"team: shop", "team: web"}},
		`spec.template.labels.dns: "[a]" or "[b]"`:                       {edit{"shop}", "shop, dns: [a]}"}, edit{"shop}", "shop, dns: [b]}"}},
		`spec.template.vars.ntp[1]: "a" or "b"`:                          {edit{"two", "a"}, edit{"two", "b"}},
		`spec.template.vars.args: "[-e, a, -e, b, -e, c]" or "[-e, a]"`:  {edit{"b]", "b, -e, c]"}, edit{", -e, b]", "]"}},
		`spec.template.vars.motd, line 1: "hi\n" or "ho\n"`:              {edit{"hello", "hi"}, edit{"hello", "ho"}},
		`spec.subnets[back].cidr: "a" or "b"`:                            {edit{"192.0.2.128/25", "a"}, edit{"192.0.2.128/25", "b"}},
		`spec.checks[0]: "{http: a}" or "{tcp: 22, timeout: 5m}"`:        {edit{"{tcp: 22, timeout: 1m}", "{http: a}"}, edit{"1m", "5m"}},
		`spec.playbooks (order): "app\nbase\nsite" or "base\nsite\napp"`: {edit{"base, app", "app, base"}, edit{"app, site", "site, app"}},
		`spec.inline[0].tasks[Install].apt.name: "a" or "b"`:             {edit{"{name: nginx}", "{name: a}"}, edit{"{name: nginx}", "{name: b}"}},
		`line 3: "metadata:   {name: [\n" or "metadata:   {name: b}\n"`:  {edit{"web}", "["}, edit{"web}", "b}"}},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			mine, theirs := test.mine.of(t, shop), test.theirs.of(t, shop)
			_, clashes := merge.Texts(shop, mine, theirs, nil)
			if len(clashes) != 1 || fmt.Sprintf("%s: %q or %q", clashes[0].Field, clashes[0].Mine, clashes[0].Theirs) != want {
				t.Fatalf("got %q", clashes)
			}
			for side, want := range map[merge.Side]string{merge.Mine: mine, merge.Theirs: theirs} {
				got, decided := merge.Texts(shop, mine, theirs, map[string]merge.Side{clashes[0].ID: side})
				if diff := cmp.Diff(want, got); diff != "" || decided[0].Chosen != side {
					t.Errorf("choosing %s gave %v (-want +got):\n%s", side, decided, diff)
				}
			}
		})
	}
}

func FuzzAnyTextsMerge(f *testing.F) {
	f.Add("a:\n  - b: 1\n    c: |\n      d\n", "a: [{b: 2, c: e}]\n", "a:\n- # f\n  b: 3\n")
	f.Add("? a\n: 1\n...\n", "a: &x [*x]", "---\n- - a\n  - b\n")
	f.Add("a: &x {b: 1}\nc: *x\n", "a: {b: 2}\nc:\n", "a: &x\n  b: 1\nc: *x\nd: *x")
	f.Fuzz(func(t *testing.T, base, mine, theirs string) {
		merge.Texts(base, mine, theirs, nil)
		if _, clashes := merge.Texts(base, mine, base, nil); clashes != nil {
			t.Errorf("one edit alone has the clashes %q", clashes)
		}
	})
}
