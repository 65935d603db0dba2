package ansible_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rollcall/domain/dialect"
)

var seeds = flag.Uint64("inventories", 3, "how many generated inventories to compare with ansible-inventory")

// sameNumber lets a float be spelt two ways, but never equal an integer.
var sameNumber = cmp.Comparer(func(a, b json.Number) bool {
	x, _ := a.Float64()
	y, _ := b.Float64()
	return a == b || x == y && strings.ContainsAny(a.String(), ".e") && strings.ContainsAny(b.String(), ".e")
})

func TestGeneratedInventoriesReadAsAnsibleReadsThem(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			folder := generate(seed).write(t)
			listed := runAnsible(t, "ansible-inventory", "-i", folder, "--list")
			want := parseListing(t, listed)
			if len(want.Hosts) < 100 {
				t.Fatalf("Ansible found only %d hosts", len(want.Hosts))
			}
			if diff := cmp.Diff(want, load(t, dialect.Options{}, folder).listing(t), sameNumber); diff != "" {
				t.Errorf("the folder (-Ansible +Rollcall):\n%s", diff)
			}
			if diff := cmp.Diff(want, text(string(listed)).listing(t), sameNumber); diff != "" {
				t.Errorf("the output of --list (-Ansible +Rollcall):\n%s", diff)
			}
		})
	}
}

func TestSamplesReadAsAnsibleReadsThem(t *testing.T) {
	t.Parallel()
	// One launch reads them all. Only the first has variable folders.
	var paths, args []string
	for _, name := range []string{"layers/hosts", "ini-values", "ranges", "yaml-tags"} {
		paths = append(paths, filepath.Join("testdata", name))
		args = append(args, "-i", filepath.Join("testdata", name))
	}
	want := parseListing(t, runAnsible(t, "ansible-inventory", append(args, "--list")...))
	if diff := cmp.Diff(want, load(t, dialect.Options{}, paths...).listing(t), sameNumber); diff != "" {
		t.Errorf("(-Ansible +Rollcall):\n%s", diff)
	}
}

const groupCount = 40

// generator makes a folder of INI and YAML files that name the same groups,
// hosts and variables again and again, so that every rule of precedence decides something.
type generator struct {
	*rand.Rand
	// groups can have only later ones as children, which rules out cycles.
	groups []string
	unique int
}

func generate(seed uint64) files {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	for i := range groupCount {
		g.groups = append(g.groups, fmt.Sprint(g.pick("web", "Db", "edge-", "z_", "a."), i))
	}
	folder := files{"10-hosts": g.ini(), "20-more.yml": g.yaml(), "30/nested": g.ini(), "30-last.yaml": g.yaml(), "notes.md": "Not an inventory."}
	for _, group := range append(g.groups[:groupCount/2:groupCount/2], "all", "ungrouped") {
		for range g.IntN(3) {
			folder["group_vars/"+group+g.pick(".yml", ".yaml", "/a.yml", "/b", "/c/d.yml", "/e.txt")] = g.yamlVars("")
		}
	}
	for range 30 {
		folder[fmt.Sprintf("host_vars/h%d%s", g.IntN(60), g.pick(".yml", ".yaml", "/main.yml"))] = g.yamlVars("")
	}
	return folder
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) host() string {
	n := g.IntN(60)
	return g.pick(fmt.Sprint("h", n), fmt.Sprint("h", n), fmt.Sprintf("h%d:%d", n, 2200+g.IntN(3)), fmt.Sprintf("h[%d:%d]", n, n+g.IntN(4)),
		fmt.Sprintf("r[%02d:%02d:2]-[y:B].example.test:22", n, n+3), fmt.Sprintf("192.0.2.[%d:%d]", n, n+1),
		fmt.Sprint("2001:db8::", n), fmt.Sprintf("[2001:db8::%d]:2200", n), fmt.Sprintf("n[:%d]", g.IntN(3)))
}

// name is mostly one of a few, which then compete, and sometimes new, so that its value is seen.
func (g *generator) name() string {
	g.unique++
	return g.pick("a", "b", "c", "ansible_host", "ansible_port", fmt.Sprint("u", g.unique), fmt.Sprint("u", g.unique), fmt.Sprint("u", g.unique))
}

func (g *generator) child(parent int) (int, bool) {
	child := parent + 1 + g.IntN(groupCount/2)
	return child, child < groupCount
}

func (g *generator) ini() string {
	var sections []string
	for i, group := range g.groups {
		sections = append(sections, "["+group+"]"+g.pick("\n", " # note\n")+g.hostLines())
		vars := []string{"[" + g.pick(group, group, group, "all") + ":vars]", g.pick("", "", fmt.Sprint("ansible_group_priority=", g.IntN(4)))}
		for range g.IntN(8) {
			vars = append(vars, g.name()+g.pick("=", " = ")+g.literal(0))
		}
		sections = append(sections, strings.Join(vars, "\n"))
		if child, exists := g.child(i); exists {
			sections = append(sections, "["+group+":children]\n"+g.groups[child]+"\n")
		}
	}
	g.Shuffle(len(sections), func(i, j int) { sections[i], sections[j] = sections[j], sections[i] })
	return fmt.Sprintf("lonely%d\n", g.IntN(9)) + g.hostLines() + strings.Join(sections, "\n")
}

func (g *generator) hostLines() string {
	var words []string
	for range g.IntN(5) {
		words = append(words, g.host())
		for range g.IntN(4) {
			quoted := "'" + strings.ReplaceAll(g.literal(0), "'", `'"'"'`) + "'"
			words = append(words, g.pick(" ", "\t"), g.name(), "=", g.pick(quoted, quoted, `"5"`, `a\ b`, `"x\"y\z"`, "ab#cd", ""))
		}
		words = append(words, g.pick("\n", " # note\n", "\n; note\n"))
	}
	return strings.Join(words, "")
}

var pythonWords = []string{
	"5", "-5", "+5", "- 5", "0", "00", "007", "0x1F", "0o17", "0b11", "1_000", "1__0", "9223372036854775809", "1.10", "01.5", "1.", ".5", "1e3", "1E-7", "1e",
	"True", "False", "None", "true", "FALSE", "yes", "Truest", "192.0.2.1", "1.2.3", "10,20", "02,06", "1,", "12:34:56", "1-2", "5 # five", "a b", "a#b", "=", "",
	`"5"`, `'it''s'`, `"a" 'b'`, `r"a\n"`, `u'x'`, `"tab\there"`, `"\x41\101\u00e9\U0001F600"`, `"\d"`, `"C:\Users"`, `'''a'b'''`, `"open`, `f"x"`,
	"{{ x }}", `"{{ x }}"`, "/etc/x", "Привет", `"日本語"`, "()", "[]", "{}", "(5)", "[a]", "$5", "~",
}

func (g *generator) literal(depth int) string {
	if depth > 1 || g.IntN(4) > 0 {
		return g.pick(pythonWords...)
	}
	a, b := g.literal(depth+1), g.literal(depth+1)
	return g.pick("["+a+", "+b+"]", "("+a+",)", "{'k': "+a+", 'j': "+b+", 'k': 1}", "["+a+",]")
}

var yamlWords = []string{
	"5", "0644", "0x1F", "1_000", "12:34:56", "1.10", "1e3", "1.0e+3", "yes", "No", "on", "y", "~", "", "'5'", `"a\tb"`, "word", "two words", "2024-01-31",
	"9223372036854775809", "52:54:00:12:34:56", "[1, two, no]", "{k: 1, j: [2], k: 3}", "'{{ x }}'", "!unsafe '{{ x }}'", "!!str 5", "Привет", "192.0.2.1", "08",
}

func (g *generator) yamlVars(indent string) (lines string) {
	for range 1 + g.IntN(4) {
		lines += indent + g.name() + ": " + g.pick(yamlWords...) + "\n"
	}
	return lines
}

func (g *generator) yaml() string {
	groups := []string{"all:\n  vars: &shared\n" + g.yamlVars("    ") + "  hosts:\n    '" + g.host() + "':\n"}
	for _, i := range g.Perm(groupCount)[:groupCount/2] {
		groups = append(groups, g.yamlGroup(i, ""))
	}
	return strings.Join(groups, "")
}

func (g *generator) yamlGroup(i int, indent string) string {
	text, inner := indent+g.groups[i]+":\n", indent+"    "
	for _, part := range g.Perm(3)[:g.IntN(4)] {
		switch child, exists := g.child(i); {
		case part == 0:
			text += indent + "  vars:\n" + g.yamlVars(inner) + g.pick("", inner+"ansible_group_priority: 2\n")
		case part == 1:
			text += indent + "  hosts:\n"
			for range 1 + g.IntN(4) {
				text += inner + "'" + g.host() + "':\n" + g.pick("", g.yamlVars(inner+"  "), g.yamlVars(inner+"  ")+inner+"  <<: *shared\n")
			}
		case exists:
			text += indent + "  children:\n" + g.yamlGroup(child, inner)
		}
	}
	return text
}
