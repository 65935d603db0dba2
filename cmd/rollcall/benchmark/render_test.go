package benchmark

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

const variablesPerHost = 25

// writeFleet writes seeded node sets, in which every host has variables of its own.
func writeFleet(b *testing.B, path string, sets, hostsPerSet int) {
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	out, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2))
	for set := range sets {
		fmt.Fprintf(out, "---\napiVersion: rollcall/v1\nkind: NodeSet\nmetadata: {name: set%d}\nspec:\n  nodes:\n", set)
		for host := set * hostsPerSet; host < (set+1)*hostsPerSet; host++ {
			fmt.Fprintf(out, "    host-%06d:\n      address: 10.%d.%d.%d\n      vars:\n", host, host>>16, host>>8&255, host&255)
			for i := range variablesPerHost - 1 { // the address is the last
				format := []string{"%d", "text-%x", "/srv/%d"}[i%3]
				fmt.Fprintf(out, "        var_%02d: "+format+"\n", i, random.IntN(1e6))
			}
		}
	}
	if err := out.Flush(); err != nil {
		b.Fatal(err)
	}
}

func build(b *testing.B) string {
	binary := filepath.Join(b.TempDir(), "rollcall")
	process(b, os.DevNull, "go", "build", "-o", binary, "rollcall/cmd/rollcall")()
	return binary
}

// hostVars returns how many hosts a listing has, and a digest of their variables.
func hostVars(b *testing.B, path string) (int, [sha256.Size]byte) {
	var listing struct {
		Meta struct{ HostVars map[string]map[string]any } `json:"_meta"`
	}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &listing)
	}
	if err != nil {
		b.Fatal(err)
	}
	return len(listing.Meta.HostVars), sha256.Sum256(fmt.Append(nil, listing.Meta.HostVars))
}

// Both sides read YAML, and print the same listing.
func BenchmarkRender10000Hosts(b *testing.B) {
	const hosts = 10_000
	rollcall, folder := build(b), b.TempDir()
	in := func(name string) string { return filepath.Join(folder, name) }
	writeFleet(b, in("fleet.yaml"), 1, hosts)
	process(b, in("inventory.yml"), rollcall, "render", "inventory", "-f", in("fleet.yaml"))()

	compare(b,
		process(b, in("ours.json"), rollcall, "render", "inventory", "-o", "script", "-f", in("fleet.yaml")),
		process(b, in("theirs.json"), "ansible-inventory", "--list", "-i", in("inventory.yml")))

	count, ours := hostVars(b, in("ours.json"))
	if _, theirs := hostVars(b, in("theirs.json")); count != hosts || ours != theirs {
		b.Errorf("the two listings differ, or lack some of the %d hosts", hosts)
	}
}
