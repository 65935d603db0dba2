package outbound_test

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"rollcall/domain/fault"
	"rollcall/domain/outbound"
)

// Check is pure: none of these addresses is connected to.
func TestCheck(t *testing.T) {
	const list = "10.1.0.0/16 192.0.2.7 Hooks.Example.Test. *.registry.test 169.254.0.0/16"
	for _, test := range []struct{ list, host, address, refusal string }{
		{"", "a.test", "192.0.2.1", ""},
		{"", "localhost", "127.0.0.1", ""},
		{"", "a.test", "169.254.169.254", "link-local"},
		{"", "a.test", "::ffff:169.254.169.254", "link-local"},
		{"", "a.test", "64:ff9b::a9fe:a9fe", "link-local"},
		{"", "a.test", "fe80::1%eth0", "link-local"},
		{"", "a.test", "fd00:ec2::254", "link-local"},
		{"", "a.test", "0.0.0.0", "link-local"},
		{list, "a.test", "10.1.2.3", ""},
		{list, "a.test", "::ffff:192.0.2.7", ""},
		{list, "HOOKS.example.test.", "198.51.100.1", ""},
		{list, "eu.registry.test", "198.51.100.1", ""},
		{list, "a.test", "10.2.0.1", "allow list"},
		{list, "registry.test", "198.51.100.1", "allow list"},
		{list, "notregistry.test", "198.51.100.1", "allow list"},
		{list, "a.hooks.example.test", "198.51.100.1", "allow list"},
		{list, "hooks.example.test", "169.254.169.254", "link-local"},
	} {
		guard, err := outbound.Allowing(strings.Fields(test.list))
		if err != nil {
			t.Fatal(err)
		}
		err = guard.Check(test.host, netip.MustParseAddr(test.address))
		if (err == nil) != (test.refusal == "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("with list %q, %s at %s: got %v, want refusal %q", test.list, test.host, test.address, err, test.refusal)
		}
	}
}

func TestAllowingRefusesWhatIsNoHost(t *testing.T) {
	for _, entry := range []string{"", "*", "*.", ".test", "https://a.test", "a.test:443", "10.0.0.0/33", "a*.test"} {
		if _, err := outbound.Allowing([]string{entry}); err == nil {
			t.Errorf("%q was accepted", entry)
		}
	}
}

func TestTransportJudgesEveryHop(t *testing.T) {
	var reached atomic.Int32
	target := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer target.Close()
	redirect := httptest.NewServer(http.RedirectHandler(target.URL, http.StatusFound))
	defer redirect.Close()
	byName := strings.Replace(redirect.URL, "127.0.0.1", "localhost", 1)

	for list, wantReached := range map[string]bool{"localhost": false, "127.0.0.0/8": true} {
		reached.Store(0)
		guard, _ := outbound.Allowing([]string{list})
		response, err := (&http.Client{Transport: guard.Transport()}).Get(byName)
		if err == nil {
			response.Body.Close()
		}
		if (reached.Load() > 0) != wantReached || fault.Is(err, fault.Forbidden) == wantReached {
			t.Errorf("allowing %s: the target was reached %d times, with error %v", list, reached.Load(), err)
		}
	}
}
