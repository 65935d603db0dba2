// Package edge is what every request passes before it reaches a route: finding
// its client behind a proxy, a rate limit, a request id, the log and metrics.
package edge

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/throttle"
)

// ParseProxies reads addresses and CIDR blocks.
func ParseProxies(entries []string) ([]netip.Prefix, error) {
	var proxies []netip.Prefix
	for _, entry := range entries {
		entry = strings.TrimSpace(entry)
		block, err := netip.ParsePrefix(entry)
		if address, notAddress := netip.ParseAddr(entry); notAddress == nil {
			block = netip.PrefixFrom(address, address.BitLen())
		} else if err != nil {
			return nil, fmt.Errorf("%q cannot be a trusted proxy; give its address or CIDR block", entry)
		}
		proxies = append(proxies, block)
	}
	return proxies, nil
}

// Client finds a request's client. It believes X-Forwarded-For and
// X-Forwarded-Proto only from the given proxies, and removes them otherwise.
func Client(proxies []netip.Prefix) func(http.Handler) http.Handler {
	trusted := func(address netip.Addr) bool {
		return slices.ContainsFunc(proxies, func(block netip.Prefix) bool { return block.Contains(address) })
	}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			client := addressOf(r.RemoteAddr)
			if !trusted(client) {
				r.Header.Del("X-Forwarded-For")
				r.Header.Del("X-Forwarded-Proto")
			}
			// Each proxy adds its own client at the end. What stands before the first stranger is that stranger's word.
			for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
				if !trusted(client) || !addressOf(hop).IsValid() {
					break
				}
				client = addressOf(hop)
			}
			if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
				w.Header().Set("Strict-Transport-Security", "max-age=31536000")
			}
			next.ServeHTTP(w, r.WithContext(access.WithClient(r.Context(), client)))
		})
	}
}

// addressOf reads an address with or without a port. It is not valid if the text is neither.
func addressOf(text string) netip.Addr {
	address, _ := netip.ParseAddr(strings.TrimSpace(text))
	if withPort, err := netip.ParseAddrPort(strings.TrimSpace(text)); err == nil {
		address = withPort.Addr()
	}
	return address.Unmap().WithZone("")
}

// burstSeconds is how many seconds' worth of requests a client may send at once.
const burstSeconds = 10

// RateLimit refuses a client that keeps sending more than a number of requests a second.
func RateLimit(perSecond int) func(http.Handler) http.Handler {
	limiter := throttle.New(burstSeconds*perSecond, time.Second/time.Duration(perSecond))
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, ok := limiter.Take(access.ClientOf(r.Context())); !ok {
				w.Header().Set("Retry-After", "1")
				problem(w, http.StatusTooManyRequests, fmt.Sprintf("One client may send %d requests a second; slow down, or ask an admin to raise --rate-limit.", perSecond))
				return
			}
			next.ServeHTTP(w, r)
		})
	}
}

// problem answers as RFC 9457 says.
func problem(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(struct { // nobody is left to tell
		Title  string `json:"title"`
		Status int    `json:"status"`
		Detail string `json:"detail"`
	}{http.StatusText(status), status, detail})
}
