package plans

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/ipam"
	"rollcall/domain/revision"
)

// mostSharing is how many machines may have one address before that is taken to be meant.
const mostSharing = 20

// checkReserved refuses a network that reserves the address of a machine which cannot be given
// another: a VM, or one that is retiring. Compiling has dealt with the listed nodes.
func (d *drafter) checkReserved(ctx context.Context, tx state.Tx) error {
	for _, version := range d.Versions {
		doc := d.Documents[version.Key]
		if doc == nil || version.Key.Kind != document.KindNetwork {
			continue
		}
		for i, subnet := range doc.Spec.(*document.Network).Subnets {
			leases, err := tx.LeasesIn(ctx, subnet.CIDR)
			if err != nil {
				return err
			}
			for _, lease := range leases {
				if lease.Superseded || !ipam.Reserves(&subnet, lease.Address) && !slices.Contains(subnet.Exclude, lease.Address) {
					continue
				}
				listed, err := isListed(ctx, tx, lease.Holder)
				switch at := doc.At("spec", "subnets").Index(i); {
				case err != nil:
					return err
				case listed:
				case lease.Address == subnet.Gateway:
					d.report.Errorf(at.Field("gateway"), "%s is leased to %s, which keeps it until it is gone; choose another gateway, or exclude the address and replace or forget that machine first", lease.Address, lease.Machine)
				case ipam.Reserves(&subnet, lease.Address):
					d.report.Errorf(at.Field("cidr"), "%s is leased to %s, and would be the network or broadcast address; choose another block, or remove that machine first", lease.Address, lease.Machine)
				default:
					d.report.Warnf(at.Field("exclude"), "%s is leased to %s, which keeps it until it is gone", lease.Address, lease.Machine)
				}
			}
		}
	}
	return d.report.Err()
}

func isListed(ctx context.Context, tx state.Tx, holder ipam.Holder) (bool, error) {
	machines, err := tx.MachinesNamed(ctx, holder.Environment, []string{holder.Machine})
	if err != nil || len(machines) == 0 || machines[0].Retiring() {
		return false, err
	}
	set, err := revisions.ReadShared(ctx, tx, machines[0].Desired.Shared)
	return err == nil && set.Pool == nil, err
}

// listedHosts returns the hosts of the affected node sets that are no pools, as they will be.
func (d *drafter) listedHosts() map[ipam.Holder]revision.Machine {
	hosts := map[ipam.Holder]revision.Machine{}
	for _, set := range d.Sets {
		if set.After != nil && set.After.Pool == nil {
			for _, host := range set.After.Inventory.Hosts {
				hosts[ipam.Holder{Environment: set.Key.Environment, Machine: host.Name}] = revision.Machine{Revision: set.After, Host: host}
			}
		}
	}
	return hosts
}

// warnOfSharedAddresses finds, for each host that the edit adds or changes, another machine that Ansible would reach in just the same way.
func (d *drafter) warnOfSharedAddresses(ctx context.Context, tx state.Tx) error {
	edited, drafted := map[string][]*state.Machine{}, map[ipam.Holder]*state.Machine{}
	for _, set := range d.Sets {
		for _, machine := range set.Machines {
			drafted[machine.Holder()] = machine
			stored := d.known[machine.Holder()]
			if !machine.Retiring() && set.After.Pool == nil && (stored == nil || stored.Desired.Host != machine.Desired.Host) {
				edited[machine.Environment] = append(edited[machine.Environment], machine)
			}
		}
	}
	var hosts map[ipam.Holder]revision.Machine
	for _, environment := range slices.Sorted(maps.Keys(edited)) {
		sharing, err := machinesAt(ctx, tx, edited[environment], drafted)
		if err != nil {
			return err
		}
		for _, machine := range edited[environment] {
			others := sharing[strings.ToLower(machine.Address)]
			if len(others) < 2 || len(others) > mostSharing {
				continue
			}
			if hosts == nil {
				hosts = d.listedHosts()
			}
			if err := d.warnOfTwin(ctx, tx, machine, others, hosts); err != nil {
				return err
			}
		}
	}
	return nil
}

// machinesAt returns, by address in lower case, the machines that will have the addresses of some of one environment.
func machinesAt(ctx context.Context, tx state.Tx, machines []*state.Machine, drafted map[ipam.Holder]*state.Machine) (map[string][]*state.Machine, error) {
	environment, sharing := machines[0].Environment, map[string][]*state.Machine{}
	for _, machine := range machines {
		sharing[strings.ToLower(machine.Address)] = nil
	}
	found, err := tx.NamesAt(ctx, environment, slices.Collect(maps.Keys(sharing)))
	if err != nil {
		return nil, err
	}
	var names []string
	for _, some := range found {
		names = append(names, some[:min(len(some), mostSharing+1)]...)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return drafted[ipam.Holder{Environment: environment, Machine: name}] != nil })
	stored, err := tx.MachinesNamed(ctx, environment, slices.Compact(slices.Sorted(slices.Values(names))))
	for _, machine := range slices.AppendSeq(stored, maps.Values(drafted)) {
		if machine.Retiring() || machine.Environment != environment {
			continue
		}
		addresses := []string{strings.ToLower(machine.Address)}
		for _, lease := range machine.Addresses {
			addresses = append(addresses, lease.IP.String())
		}
		for _, address := range slices.Compact(slices.Sorted(slices.Values(addresses))) {
			if others, isAsked := sharing[address]; isAsked {
				sharing[address] = append(others, machine)
			}
		}
	}
	return sharing, err
}

func (d *drafter) warnOfTwin(ctx context.Context, tx state.Tx, machine *state.Machine, others []*state.Machine, hosts map[ipam.Holder]revision.Machine) error {
	way := wayTo(hosts[machine.Holder()])
	slices.SortFunc(others, func(a, b *state.Machine) int { return cmp.Compare(a.Name, b.Name) })
	for _, other := range others {
		if other == machine || way.connection != "ssh" || permit.MayRead(ctx, other.Set()) != nil {
			continue
		}
		host, isDrafted := hosts[other.Holder()]
		if !isDrafted {
			stored := cmp.Or(d.known[other.Holder()], other) // the draft's own snapshot of a VM is not stored yet
			if stored.Desired.Host == "" {
				continue
			}
			read, err := revisions.ReadSnapshots(ctx, tx, stored.Desired)
			if err != nil {
				return err
			}
			host = read[0]
		}
		if wayTo(host) == way {
			d.report.Warnf(d.Documents[machine.Set()].At("spec", "nodes", machine.Name),
				"%s is reached at %s, which is also the address of %s in node set %s; correct it, unless the two are one host", machine.Name, machine.Address, other.Name, other.NodeSet)
			break
		}
	}
	return nil
}

// way is what, besides its address, decides which host Ansible reaches.
type way struct{ connection, port, jump string }

func wayTo(machine revision.Machine) way {
	vars := machine.Inventory.Vars(machine.Host)
	text := func(name, usual string) string {
		if variable, found := inventory.Find(vars, name); found {
			return variable.Value.Text()
		}
		return usual
	}
	return way{text("ansible_connection", "ssh"), text("ansible_port", "22"), machine.Host.Connection.Jump + text("ansible_ssh_common_args", "")}
}
