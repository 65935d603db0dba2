package benchmark

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func render(b *testing.B, output, input string) work {
	return process(b, output, binary(b), "render", "inventory", "-o", "script", "-f", input)
}

func ansibleInventory(b *testing.B, output, input string) work {
	return process(b, output, "ansible-inventory", "--list", "-i", input)
}

// wantSameHosts checks that two listings give the same variables to as many hosts as they should.
func wantSameHosts(b *testing.B, hosts int, paths ...string) {
	digests := map[[sha256.Size]byte]bool{}
	for _, path := range paths {
		var listing struct {
			Meta struct{ HostVars map[string]map[string]any } `json:"_meta"`
		}
		if err := json.Unmarshal([]byte(read(b, path)), &listing); err != nil || len(listing.Meta.HostVars) != hosts {
			b.Fatalf("%s lists %d hosts (%v), want %d", path, len(listing.Meta.HostVars), err, hosts)
		}
		digests[sha256.Sum256(fmt.Append(nil, listing.Meta.HostVars))] = true
	}
	if len(digests) > 1 {
		b.Errorf("the listings %v differ", paths)
	}
}

// Both sides read the same file, and print the same listing.
func BenchmarkRender10000Hosts(b *testing.B) {
	for _, format := range []string{"yaml", "json"} {
		b.Run(format, func(b *testing.B) {
			input, ours, theirs := oneSet(10_000).inventory(b, format), filepath.Join(b.TempDir(), "ours"), filepath.Join(b.TempDir(), "theirs")
			compare(b, render(b, ours, input), ansibleInventory(b, theirs, input))
			wantSameHosts(b, 10_000, ours, theirs)
		})
	}
}

func BenchmarkRender100000Against10000(b *testing.B) {
	eachShape(b, func(b *testing.B, shape func(int) fleet) {
		compare(b, render(b, os.DevNull, shape(100_000).documents(b)), render(b, os.DevNull, shape(10_000).documents(b)))
	})
}
