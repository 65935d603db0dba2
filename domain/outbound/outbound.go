// Package outbound guards the connections that Rollcall opens to addresses which
// users supply: checks, webhooks, registries, image sources, Git and clouds.
// It guards the paths on the server that they supply too.
//
// The decision is made on the address that is about to be connected to, so
// neither a redirect nor a name that resolves differently the second time gets round it.
package outbound

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"rollcall/domain/fault"
)

const dialTimeout = 30 * time.Second

// alwaysRefused holds what no allow list opens: the addresses at which a cloud
// hands its machines their credentials, and those that name no single host.
var alwaysRefused = []netip.Prefix{
	netip.MustParsePrefix("169.254.0.0/16"),
	netip.MustParsePrefix("fe80::/10"),
	netip.MustParsePrefix("64:ff9b::169.254.0.0/112"), // link-local, through NAT64
	netip.MustParsePrefix("fd00:ec2::254/128"),        // AWS
	netip.MustParsePrefix("100.100.100.200/32"),       // Alibaba Cloud
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("::/128"),
	netip.MustParsePrefix("224.0.0.0/4"),
	netip.MustParsePrefix("ff00::/8"),
}

// Guard decides where connections may go. The zero value has no allow list, and
// so refuses only link-local addresses and their like.
type Guard struct {
	blocks []netip.Prefix
	names  []string // one that starts with a dot stands for all below it
}

// Allowing returns a guard that lets through only addresses, CIDR blocks, host
// names and *.domains on a list, unless the list is empty.
func Allowing(entries []string) (Guard, error) {
	var guard Guard
	for _, entry := range entries {
		entry = normalName(entry)
		if block, err := netip.ParsePrefix(entry); err == nil {
			guard.blocks = append(guard.blocks, block)
		} else if address, err := netip.ParseAddr(entry); err == nil {
			guard.blocks = append(guard.blocks, netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()))
		} else if name := strings.TrimPrefix(entry, "*."); name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == "" && name[0] != '.' {
			guard.names = append(guard.names, strings.TrimPrefix(entry, "*"))
		} else {
			return Guard{}, fmt.Errorf("%q cannot be on the outbound allow list; give an address, a CIDR block, a host name or *.domain, without a scheme or port", entry)
		}
	}
	return guard, nil
}

func normalName(name string) string {
	return strings.TrimSuffix(strings.ToLower(strings.TrimSpace(name)), ".")
}

// Check returns why a host, which resolved to an address, may not be connected to, or nil.
func (g Guard) Check(host string, address netip.Addr) error {
	address = address.Unmap().WithZone("")
	contains := func(block netip.Prefix) bool { return block.Contains(address) }
	if slices.ContainsFunc(alwaysRefused, contains) {
		return fault.New(fault.Forbidden, "Rollcall never connects to %s, which is a link-local, metadata or multicast address; use another.", address)
	}
	if !slices.ContainsFunc(g.blocks, contains) {
		return g.checkName(host)
	}
	return nil
}

func (g Guard) checkName(host string) error {
	host = normalName(host)
	matches := func(name string) bool { return host == name || name[0] == '.' && strings.HasSuffix(host, name) }
	if len(g.blocks)+len(g.names) > 0 && !slices.ContainsFunc(g.names, matches) {
		return fault.New(fault.Forbidden, "%s is not on the server's outbound allow list; ask an admin to add it to --allow-outbound.", host)
	}
	return nil
}

// DialContext connects as net.Dialer does, unless the guard refuses.
func (g Guard) DialContext(ctx context.Context, network, hostPort string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return g.Check(host, target.Addr())
	}}
	return dialer.DialContext(ctx, network, hostPort)
}

// Transport returns an HTTP transport whose every connection is guarded.
// It honours HTTPS_PROXY and its kin.
func (g Guard) Transport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DialContext = g.DialContext
	transport.Proxy = func(request *http.Request) (*url.URL, error) {
		proxy, err := http.ProxyFromEnvironment(request)
		if proxy == nil || err != nil {
			return nil, err
		}
		// The proxy resolves the name, so only the target as written can be judged.
		host := request.URL.Hostname()
		if address, err := netip.ParseAddr(host); err == nil {
			return proxy, g.Check(host, address)
		}
		return proxy, g.checkName(host)
	}
	return transport
}
