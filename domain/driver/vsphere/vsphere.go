// Package vsphere builds and destroys VMs in a vCenter.
//
// A VM is known by its instance UUID, which the engine chooses and records before
// cloning. The clone also carries marks in its extraConfig, among them that UUID,
// so a VM is recognised from its first moment and a copy made by hand is not.
package vsphere

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	vimfault "github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"

	"rollcall/domain/outbound"
	"rollcall/domain/pool"
)

const (
	connectTimeout = 30 * time.Second
	logoutTimeout  = 5 * time.Second
	mostRenewals   = 3
)

// Driver connects to vCenters. The zero value is ready to use.
type Driver struct {
	Guard outbound.Guard
}

// provider is a session with one vCenter.
type provider struct {
	client   *vim25.Client
	sessions *session.Manager
	endpoint pool.Endpoint
	renewal  sync.Mutex
}

// Connect implements pool.Connector.
func (d Driver) Connect(ctx context.Context, endpoint pool.Endpoint) (pool.Provider, error) {
	connecting, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	p, err := d.connect(connecting, endpoint)
	if connecting.Err() != nil && ctx.Err() == nil {
		return p, pool.Away(err)
	}
	return p, explain(err)
}

func (d Driver) connect(ctx context.Context, endpoint pool.Endpoint) (pool.Provider, error) {
	address, err := url.Parse(endpoint.URL)
	if err != nil {
		return nil, err
	}
	if strings.Trim(address.Path, "/") == "" {
		address.Path = vim25.Path
	}
	caller := soap.NewClient(address, endpoint.Insecure)
	transport, guarded := caller.DefaultTransport(), d.Guard.Transport()
	transport.DialTLSContext, transport.DialContext, transport.Proxy = nil, guarded.DialContext, guarded.Proxy
	transport.TLSClientConfig = trust(endpoint)
	caller.Transport = frontDoor{transport}
	client, err := vim25.NewClient(ctx, caller)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf("the vCenter's certificate is not trusted; give the cloud its vsphere.caBundle or vsphere.thumbprint: %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot reach the vCenter: %w", err)
	}
	p := &provider{client: client, sessions: session.NewManager(client), endpoint: endpoint}
	if err := p.logIn(ctx); err != nil {
		caller.CloseIdleConnections()
		return nil, err
	}
	return p, nil
}

// trust lets a thumbprint stand in for the usual verification, as vSphere's own tools do.
func trust(endpoint pool.Endpoint) *tls.Config {
	config := &tls.Config{InsecureSkipVerify: endpoint.Insecure || endpoint.Thumbprint != ""}
	if endpoint.CABundle != "" {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM([]byte(endpoint.CABundle))
	}
	if wanted := strings.ToLower(strings.ReplaceAll(endpoint.Thumbprint, ":", "")); wanted != "" {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			certificate := state.PeerCertificates[0]
			short, long := sha1.Sum(certificate.Raw), sha256.Sum256(certificate.Raw)
			if wanted != hex.EncodeToString(short[:]) && wanted != hex.EncodeToString(long[:]) {
				return fmt.Errorf("its certificate has the thumbprint %s, which is not the cloud's vsphere.thumbprint", soap.ThumbprintSHA256(certificate))
			}
			return nil
		}
	}
	return config
}

func (p *provider) logIn(ctx context.Context) error {
	err := p.sessions.Login(ctx, url.UserPassword(p.endpoint.Username, p.endpoint.Password))
	if vimfault.Is(err, &types.InvalidLogin{}) {
		return fmt.Errorf("the vCenter refuses the username and password of Secret %s; correct them", p.endpoint.Credentials)
	} else if err != nil {
		return fmt.Errorf("cannot sign in to the vCenter: %w", err)
	}
	return nil
}

// inSession runs an operation, and runs it again in a new session if the old one
// expired meanwhile. An expiry has many faces, such as a view that no longer
// exists or a property that is missing, so the vCenter is asked.
func (p *provider) inSession(ctx context.Context, operation func() error) error {
	for renewals := 0; ; renewals++ {
		before := p.client.SessionCookie()
		err := operation()
		if err == nil || ctx.Err() != nil || renewals == mostRenewals {
			return explain(err)
		}
		renewed, renewalErr := p.renew(ctx, before)
		if renewalErr != nil {
			return explain(renewalErr)
		}
		if !renewed && !vimfault.Is(err, &types.NotAuthenticated{}) {
			return explain(err)
		}
	}
}

// renew reports whether the session is now another than it was before.
func (p *provider) renew(ctx context.Context, before *soap.HeaderElement) (bool, error) {
	p.renewal.Lock()
	defer p.renewal.Unlock()
	if current, err := p.sessions.UserSession(ctx); current == nil && err == nil {
		return true, p.logIn(ctx)
	}
	now := p.client.SessionCookie()
	return before != nil && now != nil && now.Value != before.Value, nil
}

// explain adds what a fault's own text leaves out, and marks what says that the vCenter is away.
func explain(err error) error {
	var denied *types.NoPermission
	if _, is := vimfault.As(err, &denied); is && denied.PrivilegeId != "" {
		return fmt.Errorf("%w; grant the account the privilege %s", err, denied.PrivilegeId)
	}
	return pool.AwayIfCut(err)
}

// Close implements pool.Provider.
func (p *provider) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), logoutTimeout)
	defer cancel()
	_ = p.sessions.Logout(ctx) // a session that is left expires
	p.client.CloseIdleConnections()
}

// poll asks until done or failed, quickly at first.
func poll(ctx context.Context, done func() (bool, error)) error {
	const first, longest = 20 * time.Millisecond, 2 * time.Second
	for pause := first; ; pause = min(2*pause, longest) {
		if finished, err := done(); finished || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}
