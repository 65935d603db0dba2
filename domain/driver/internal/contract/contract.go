// Package contract is the tests that every pool.Provider must pass. Each driver runs them against its own kind of cloud.
package contract

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

// Cloud is one test's cloud. All but Connect go behind the driver's back.
type Cloud interface {
	Connect(owner string) pool.Provider
	// Class can be built, and its guests come up. Storage holds data disks.
	Class() machineclass.Class
	Storage() string

	// VM returns nil if none has the name.
	VM(name string) *VM
	PowerOff(name string)
	Delete(name string)
	// Copy makes a VM that has the marks of another.
	Copy(name, newName string)
	// HasDisk reports whether a VM's Disk.File exists.
	HasDisk(file string) bool
}

// VM is what a cloud really has.
type VM struct {
	ID              string
	On              bool
	CPUs, MemoryMiB int
	// Disks are the system disk, and then the data disks.
	Disks []Disk
	Tags  map[string]string
}

// Disk is one of a VM's.
type Disk struct {
	File    string
	SizeGiB int
}

// Run runs the tests side by side, each in a cloud that start returns.
func Run(t *testing.T, start func(*testing.T) Cloud) {
	for name, test := range map[string]func(*trial){
		"a VM is built as its class says, once": buildsOnce,
		"troubles show, and end in destruction": showsTroubles,
		"what it did not make is left alone":    sparesOthers,
		"data disks pass to the next VM":        keepsDisks,
		"what is missing is named":              namesWhatIsMissing,
		"it offers what a class names":          offers,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cloud := start(t)
			test(&trial{T: t, ctx: t.Context(), cloud: cloud, provider: cloud.Connect(uuid.NewString())})
		})
	}
}

type trial struct {
	*testing.T
	ctx      context.Context
	cloud    Cloud
	provider pool.Provider
}

func (t *trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *trial) want(what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (t *trial) spec() pool.Spec {
	id := uuid.NewString()
	name := "web-" + id[:8]
	return pool.Spec{ID: id, Name: name, Machine: name, Environment: "staging", NodeSet: "web", Fingerprint: "v1:abc", Class: t.cloud.Class()}
}

func (t *trial) build(spec pool.Spec) *VM {
	t.Helper()
	t.must(t.provider.Create(t.ctx, spec))
	_, err := t.provider.AwaitGuest(t.ctx, spec)
	t.must(err)
	return t.cloud.VM(spec.Name)
}

// troubles returns that of each VM which a provider lists.
func (t *trial) troubles(provider pool.Provider) map[string]pool.Trouble {
	t.Helper()
	vms, err := provider.List(t.ctx, nil)
	t.must(err)
	troubles := map[string]pool.Trouble{}
	for _, vm := range vms {
		troubles[vm.Name] = vm.Trouble
	}
	return troubles
}

func buildsOnce(t *trial) {
	spec := t.spec()
	spec.Class.CPUs, spec.Class.MemoryMiB, spec.Class.DiskGiB, spec.Tags = 2, 96, 12, map[string]string{"team": `<"R&D">`, "old": "yes"}
	t.must(t.provider.Create(t.ctx, spec))
	vm := t.build(spec)
	t.want("the VM", *vm, VM{ID: spec.ID, On: true, CPUs: 2, MemoryMiB: 96, Disks: []Disk{{vm.Disks[0].File, 12}}, Tags: spec.Tags})

	listed, err := t.provider.List(t.ctx, nil)
	t.must(err)
	if len(listed) != 1 || listed[0].Address == "" {
		t.Fatalf("the list is %+v, want one VM with an address", listed)
	}
	t.want("its marks", []string{listed[0].ID, listed[0].Name, listed[0].Environment, listed[0].NodeSet}, []string{spec.ID, spec.Name, "staging", "web"})

	tags := map[string]string{"team": "shop"}
	t.must(t.provider.Tag(t.ctx, spec.ID, tags))
	t.want("its tags", t.cloud.VM(spec.Name).Tags, tags)

	// As for a VM that has no record, of which only this much is known.
	for range 2 {
		t.must(t.provider.Destroy(t.ctx, pool.Spec{ID: spec.ID, Name: spec.Name}))
	}
	t.want("the VM", t.cloud.VM(spec.Name), (*VM)(nil))
	t.want("whether its disk is left", t.cloud.HasDisk(vm.Disks[0].File), false)
}

func showsTroubles(t *trial) {
	stopped, deleted := t.spec(), t.spec()
	var building errgroup.Group
	for _, spec := range []pool.Spec{stopped, deleted} {
		building.Go(func() error { return t.provider.Create(t.ctx, spec) })
	}
	t.must(building.Wait())
	files := []string{t.build(stopped).Disks[0].File, t.build(deleted).Disks[0].File}
	t.cloud.PowerOff(stopped.Name)
	t.cloud.Delete(deleted.Name)
	t.want("the troubles", t.troubles(t.provider), map[string]pool.Trouble{stopped.Name: pool.PoweredOff})
	if _, err := t.provider.AwaitGuest(t.ctx, deleted); err == nil {
		t.Error("the guest of a deleted VM came up")
	}

	t.must(errors.Join(t.provider.Destroy(t.ctx, stopped), t.provider.Destroy(t.ctx, deleted)))
	t.want("the list", t.troubles(t.provider), map[string]pool.Trouble{})
	t.want("whether a disk is left", slices.ContainsFunc(files, t.cloud.HasDisk), false)
}

func sparesOthers(t *trial) {
	spec, other := t.spec(), t.cloud.Connect("another installation")
	before := t.build(spec)
	namesake := t.spec()
	namesake.Name = spec.Name
	for what, err := range map[string]error{
		"Create":               other.Create(t.ctx, spec),
		"Tag":                  other.Tag(t.ctx, spec.ID, map[string]string{"team": "theirs"}),
		"Destroy":              other.Destroy(t.ctx, spec),
		"Create of a namesake": other.Create(t.ctx, namesake),
	} {
		if err == nil || !strings.Contains(err.Error(), "left alone") {
			t.Errorf("%s by another owner gave %v", what, err)
		}
	}
	t.must(other.Destroy(t.ctx, namesake))
	t.want("the VM", t.cloud.VM(spec.Name), before)
	t.want("the other's list", t.troubles(other), map[string]pool.Trouble{})

	copied := spec.Name + "-copy"
	t.cloud.Copy(spec.Name, copied)
	t.want("the list beside a copy", t.troubles(t.provider), map[string]pool.Trouble{spec.Name: ""})
	if t.provider.Destroy(t.ctx, pool.Spec{ID: t.cloud.VM(copied).ID, Name: copied}) == nil || t.cloud.VM(copied) == nil {
		t.Error("a copy made by hand was not left alone")
	}
	t.must(t.provider.Destroy(t.ctx, spec))
}

func keepsDisks(t *trial) {
	setID := uuid.NewString()
	withDisk := func(sizeGiB int) pool.Spec {
		spec := t.spec()
		spec.Class.DataDisks = []machineclass.DataDisk{{Name: "db/data/0", SizeMiB: sizeGiB << 10, Datastore: t.cloud.Storage()}}
		spec.Disks = pool.AssignDisks(nil, pool.Move{Successor: spec.Name}, nil, &spec.Class, setID)
		return spec
	}
	first, second := withDisk(1), withDisk(2)
	disk := t.build(first).Disks[1]
	t.want("the disk's size", disk.SizeGiB, 1)
	t.must(t.provider.Destroy(t.ctx, first))
	t.want("whether the disk is kept", t.cloud.HasDisk(disk.File), true)

	t.want("the successor's data disks", t.build(second).Disks[1:], []Disk{{disk.File, 2}})
	t.must(t.provider.Destroy(t.ctx, second))
	if t.provider.DeleteDisks(t.ctx, pool.DiskSet{Datacenter: second.Disks.Datacenter, Disks: second.Disks.Disks}) == nil || !t.cloud.HasDisk(disk.File) {
		t.Error("a set without an ID was deleted")
	}
	for range 2 {
		t.must(t.provider.DeleteDisks(t.ctx, second.Disks))
	}
	t.want("whether the disk is left", t.cloud.HasDisk(disk.File), false)
}

func namesWhatIsMissing(t *trial) {
	problems, err := t.provider.Check(t.ctx, t.cloud.Class())
	t.must(err)
	t.want("the problems of a good class", problems, []string(nil))
	for name, spoil := range map[string]func(*machineclass.Class){
		"no-such-image":   func(c *machineclass.Class) { c.Template = "no-such-image" },
		"no-such-network": func(c *machineclass.Class) { c.Cards = []machineclass.Card{{PortGroup: "no-such-network"}} },
		"no-such-storage": func(c *machineclass.Class) { c.SetSite(c.Site().WithStorage("no-such-storage")) },
		"no-such-shelf":   func(c *machineclass.Class) { c.DataDisks = []machineclass.DataDisk{{Datastore: "no-such-shelf"}} },
	} {
		spec := t.spec()
		spoil(&spec.Class)
		problems, err := t.provider.Check(t.ctx, spec.Class)
		if len(problems) != 1 || !strings.Contains(problems[0], name) || err != nil {
			t.Errorf("with %s, the problems are %q and the error %v", name, problems, err)
		}
		err = t.provider.Create(t.ctx, spec)
		if err == nil || !strings.Contains(err.Error(), name) || pool.IsAway(err) || t.cloud.VM(spec.Name) != nil {
			t.Errorf("with %s, Create gave %v", name, err)
		}
	}
}

func offers(t *trial) {
	offered, err := t.provider.(pool.Browser).Offers(t.ctx)
	t.must(err)
	class := t.cloud.Class()
	if !slices.Contains(offered.Images, class.Template) || !slices.Contains(offered.Storage, t.cloud.Storage()) || len(offered.Networks) == 0 {
		t.Fatalf("it offers %+v, want image %s, storage %s and a network", offered, class.Template, t.cloud.Storage())
	}
	for _, network := range offered.Networks {
		class.Cards = append(class.Cards, machineclass.Card{PortGroup: network})
	}
	problems, err := t.provider.Check(t.ctx, class)
	t.must(err)
	t.want("the problems of the networks that it offers", problems, []string(nil))
}
