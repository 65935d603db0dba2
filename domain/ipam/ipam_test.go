package ipam_test

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/ipam"
)

var ip = netip.MustParseAddr

func subnet(cidr, start, end string) *document.Subnet {
	return &document.Subnet{Name: "s", CIDR: netip.MustParsePrefix(cidr), Ranges: []document.Range{{Start: ip(start), End: ip(end)}}}
}

// book keeps leases between allocations, as the store does.
type book map[netip.Addr]ipam.Lease

// allocate serves "NAME" and "NAME=ADDRESS", and returns what each was granted.
func (b book) allocate(in *document.Subnet, wishes []string, report *fault.Report) (granted []string) {
	var holders []ipam.Holder
	var requests []*ipam.Request
	for _, wish := range wishes {
		name, fixed, _ := strings.Cut(wish, "=")
		request := &ipam.Request{Holder: ipam.Holder{Machine: name}, Network: "n", Subnet: in, At: fault.Position{}}
		request.Fixed, _ = netip.ParseAddr(fixed)
		holders, requests = append(holders, request.Holder), append(requests, request)
	}
	for _, lease := range ipam.Allocate(slices.Collect(maps.Values(b)), holders, requests, report) {
		b[lease.Address] = lease
	}
	for _, request := range requests {
		granted = append(granted, request.Granted.String())
	}
	return granted
}

func TestAllocate(t *testing.T) {
	small := subnet("10.0.0.0/29", "10.0.0.0", "10.0.0.7")
	small.Gateway, small.Exclude = ip("10.0.0.1"), []netip.Addr{ip("10.0.0.3")}
	for _, test := range []struct {
		name                          string
		subnet                        *document.Subnet
		before, wishes, want, refusal string
	}{
		{"skips edges, gateway and exclusions", small, "", "a b c d", "10.0.0.2 10.0.0.4 10.0.0.5 10.0.0.6", ""},
		{"skips a zero octet", subnet("10.0.0.0/16", "10.0.0.255", "10.0.1.9"), "", "a b", "10.0.0.255 10.0.1.1", ""},
		{"uses all of a point-to-point subnet", subnet("10.0.0.2/31", "10.0.0.2", "10.0.0.3"), "", "a b", "10.0.0.2 10.0.0.3", ""},
		{"does not enumerate a /64", subnet("2001:db8::/64", "2001:db8::ffff", "2001:db8::ffff:ffff:ffff:ffff"), "", "a b", "2001:db8::ffff 2001:db8::1:1", ""},
		{"serves fixed addresses first", small, "", "a b=10.0.0.2", "10.0.0.4 10.0.0.2", ""},
		{"holds a removed machine's address", small, "b c", "a c", "10.0.0.5 10.0.0.4", ""},
		{"holds an address that was given up", small, "a", "a=10.0.0.6 b", "10.0.0.6 10.0.0.4", ""},
		{"lets two machines swap", small, "a b", "a=10.0.0.4 b=10.0.0.2", "10.0.0.4 10.0.0.2", ""},
		{"exhausted", small, "", "a b c d e", "", "no free address for e"},
		{"stops at the last address", subnet("255.255.255.0/24", "255.255.255.254", "255.255.255.255"), "", "a b", "", "no free address for b"},
		{"outside", small, "", "a=10.0.1.1", "", "outside subnet s"},
		{"excluded", small, "", "a=10.0.0.3", "", "excludes"},
		{"held", small, "b", "a=10.0.0.2", "", "which b holds"},
	} {
		t.Run(test.name, func(t *testing.T) {
			var report fault.Report
			leases := book{}
			leases.allocate(test.subnet, strings.Fields(test.before), &report)
			got := strings.Join(leases.allocate(test.subnet, strings.Fields(test.wishes), &report), " ")
			if documenttest.WantError(t, &report, test.refusal); test.refusal == "" && got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestAddressesAreStableAndNeverShared(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in, leases, owners := subnet("10.0.0.0/24", "10.0.0.1", "10.0.0.26"), book{}, map[string]string{}
		for range 5 {
			names := rapid.SliceOfDistinct(rapid.StringMatching("[a-z]"), rapid.ID).Draw(t, "machines")
			for i, address := range leases.allocate(in, names, new(fault.Report)) {
				if owner, known := owners[address]; known != slices.Contains(slices.Collect(maps.Values(owners)), names[i]) || known && owner != names[i] {
					t.Fatalf("%s got %s, after %v", names[i], address, owners)
				}
				owners[address] = names[i]
			}
		}
		if free := ipam.Free(in, slices.Collect(maps.Values(leases)), 100); free != 26-len(owners) {
			t.Fatalf("%d are free, with %d of 26 leased", free, len(owners))
		}
	})
}

func TestCheckOverlaps(t *testing.T) {
	for cidrs, want := range map[string]string{
		"10.0.0.0/24 10.0.1.0/24 ::/0":        "",
		"10.0.9.0/24 10.1.0.0/24 10.0.0.0/16": "10.0.9.0/24 of network n0 overlaps 10.0.0.0/16",
	} {
		var text string
		for i, cidr := range strings.Fields(cidrs) {
			text += documenttest.YAML(document.KindNetwork, fmt.Sprint("n", i), fmt.Sprintf("subnets: [{name: s, cidr: %q}]", cidr))
		}
		var report fault.Report
		ipam.CheckOverlaps(documenttest.Read(text, &report).Sorted(document.KindNetwork), &report)
		documenttest.WantError(t, &report, want)
	}
}
