// Package probe makes one attempt at a machine's HTTP or TCP check.
package probe

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
)

// Prober reaches machines through Dial, and through no proxy.
type Prober struct {
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// TCP returns nil if HOST:PORT accepts a connection.
func (p Prober) TCP(ctx context.Context, address string) error {
	connection, err := p.Dial(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return connection.Close()
}

// HTTP returns nil if a GET of the URL has a status from 200 to 399. It follows
// no redirect, since that could lead to a healthy neighbour.
func (p Prober) HTTP(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "rollcall")
	transport := &http.Transport{
		DialContext:       p.Dial,
		DisableKeepAlives: true,
		// A certificate names the service and not one machine's address, and the answer's body is never read.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, //nolint:gosec // see above
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusOK || response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("the answer was %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}
