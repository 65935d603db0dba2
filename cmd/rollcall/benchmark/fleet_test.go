package benchmark

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const (
	variablesPerHost = 25
	smallSet         = 100
)

// folder holds the binary and the fleets, which all benchmarks share.
var folder string

func TestMain(m *testing.M) {
	var err error
	if folder, err = os.MkdirTemp("", "rollcall-benchmark"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	m.Run()
}

var made sync.Map

// once returns the path of a shared file, which create makes the first time.
func once(name string, create func(path string)) string {
	path := filepath.Join(folder, name)
	if _, exists := made.LoadOrStore(name, true); !exists {
		create(path)
	}
	return path
}

var built = flag.String("binary", "", "the absolute path of a rollcall to measure, in place of building one")

// binary is built as make dist builds it.
func binary(b *testing.B) string {
	if *built != "" {
		return *built
	}
	return once("rollcall", func(path string) {
		process(b, os.DevNull, "env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-ldflags=-s -w", "-o", path, "rollcall/cmd/rollcall")()
	})
}

// fleet is seeded node sets, in which every host has variables of its own.
type fleet struct{ hosts, hostsPerSet int }

func oneSet(hosts int) fleet    { return fleet{hosts, hosts} }
func smallSets(hosts int) fleet { return fleet{hosts, smallSet} }

// eachShape runs a benchmark on one large node set, and on many small ones.
func eachShape(b *testing.B, run func(b *testing.B, shape func(hosts int) fleet)) {
	b.Run("one-set", func(b *testing.B) { run(b, oneSet) })
	b.Run("small-sets", func(b *testing.B) { run(b, smallSets) })
}

// documents returns the path of the fleet as Rollcall's documents.
func (f fleet) documents(b *testing.B) string {
	return once(fmt.Sprintf("fleet-%d-%d.yaml", f.hosts, f.hostsPerSet), func(path string) {
		file, err := os.Create(path)
		if err != nil {
			b.Fatal(err)
		}
		defer file.Close()
		out, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2))
		for set := range f.hosts / f.hostsPerSet {
			f.writeSet(out, set, random)
		}
		if err := out.Flush(); err != nil {
			b.Fatal(err)
		}
	})
}

// writeSet ends within the document's spec.
func (f fleet) writeSet(out io.Writer, set int, random *rand.Rand) {
	fmt.Fprintf(out, "---\napiVersion: rollcall/v1\nkind: NodeSet\nmetadata: {name: set%d}\nspec:\n  nodes:\n", set)
	for host := set * f.hostsPerSet; host < (set+1)*f.hostsPerSet; host++ {
		fmt.Fprintf(out, "    host-%06d:\n      address: 127.%d.%d.%d\n      vars:\n", host, 1+host>>16, host>>8&255, host&255)
		for i := range variablesPerHost - 1 { // the address is the last
			format := []string{"%d", "text-%x", "/srv/%d"}[i%3]
			fmt.Fprintf(out, "        var_%02d: "+format+"\n", i, random.IntN(1e6))
		}
	}
}

// set returns the document of one node set, which ends within its spec.
func (f fleet) set(set int) string {
	var text strings.Builder
	f.writeSet(&text, set, rand.New(rand.NewPCG(1, uint64(set))))
	return text.String()
}

// inventory returns the path of the fleet as an Ansible inventory, in yaml or json.
func (f fleet) inventory(b *testing.B, format string) string {
	return once(fmt.Sprintf("inventory-%d-%d.%s", f.hosts, f.hostsPerSet, format), func(path string) {
		process(b, path, binary(b), "render", "inventory", "-o", format, "-f", f.documents(b))()
	})
}

func read(b *testing.B, path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		b.Fatal(err)
	}
	return string(content)
}
