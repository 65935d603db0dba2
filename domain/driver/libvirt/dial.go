package libvirt

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/semaphore"

	"rollcall/domain/document"
	"rollcall/domain/outbound"
	"rollcall/domain/pool"
)

const (
	systemSocket = "/var/run/libvirt/libvirt-sock"
	dialTimeout  = 30 * time.Second
	// dialsAtOnce stays below the ten strangers at which sshd begins to drop connections.
	dialsAtOnce = 4
)

// hypervisor is the way to one libvirt daemon.
type hypervisor struct {
	name  string
	uri   document.LibvirtURI
	guard outbound.Guard
	ssh   *ssh.ClientConfig
	tls   *tls.Config

	dialing, fetching *semaphore.Weighted
}

func newHypervisor(written document.Hypervisor, cloud document.Libvirt, account map[string]string, guard outbound.Guard) (*hypervisor, error) {
	uri, err := document.ParseLibvirtURI(written.URI)
	h := &hypervisor{name: written.URI, uri: uri, guard: guard, dialing: semaphore.NewWeighted(dialsAtOnce), fetching: semaphore.NewWeighted(1)}
	switch {
	case err != nil:
	case uri.Transport == document.OverSSH:
		h.ssh, err = sshConfig(uri.User, written.HostKey, account)
	case uri.Transport == document.OverTLS:
		h.tls, err = tlsConfig(uri.Host, cloud.CABundle, account)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot sign in to %s with Secret %s: %w", h.name, cloud.Credentials, err)
	}
	return h, nil
}

func sshConfig(user, hostKey string, account map[string]string) (*ssh.ClientConfig, error) {
	pinned, err := document.ParseHostKey(hostKey)
	if err != nil {
		return nil, fmt.Errorf("reading the hostKey: %w", err)
	}
	private := []byte(strings.TrimSpace(account[document.PrivateKeyValue]))
	signer, err := ssh.ParsePrivateKey(private)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		signer, err = ssh.ParsePrivateKeyWithPassphrase(private, []byte(account[document.PassphraseValue]))
	}
	if err != nil {
		return nil, fmt.Errorf("its privateKey cannot be read (%w); give the whole file, and its passphrase if it has one", err)
	}
	// A server has several keys, and must show the one that is pinned.
	algorithms := []string{pinned.Type()}
	if pinned.Type() == ssh.KeyAlgoRSA {
		algorithms = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}
	}
	verify := func(_ string, _ net.Addr, shown ssh.PublicKey) error {
		if !bytes.Equal(shown.Marshal(), pinned.Marshal()) {
			return fmt.Errorf("it shows the key %s, which is not its hostKey; if it was reinstalled, give the new one", ssh.FingerprintSHA256(shown))
		}
		return nil
	}
	return &ssh.ClientConfig{User: user, Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}, HostKeyAlgorithms: algorithms, HostKeyCallback: verify}, nil
}

func tlsConfig(host, authorities string, account map[string]string) (*tls.Config, error) {
	certificate, err := tls.X509KeyPair([]byte(account[document.CertificateValue]), []byte(account[document.PrivateKeyValue]))
	if err != nil {
		return nil, fmt.Errorf("its certificate and privateKey are no pair in PEM form: %w", err)
	}
	config := &tls.Config{ServerName: host, Certificates: []tls.Certificate{certificate}}
	if authorities != "" {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM([]byte(authorities))
	}
	return config, nil
}

func (h *hypervisor) dial(ctx context.Context) (net.Conn, error) {
	if err := h.dialing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer h.dialing.Release(1)
	port, secure := "22", h.overSSH
	switch h.uri.Transport {
	case document.OverSocket:
		return h.dialSocket(ctx)
	case document.OverTLS:
		port, secure = "16514", h.overTLS
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	plain, err := h.guard.DialContext(ctx, "tcp", net.JoinHostPort(h.uri.Host, cmp.Or(h.uri.Port, port)))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { plain.Close() })()
	conn, err := secure(plain)
	if err != nil {
		plain.Close()
		return nil, err
	}
	return tunnel{conn, plain}, nil
}

func (h *hypervisor) socket() string {
	if h.uri.Socket == "" && h.uri.Daemon == "session" {
		cache, _ := os.UserCacheDir() // without one, the error of dialling names the path
		return filepath.Join(cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), cache), "libvirt", "libvirt-sock")
	}
	return cmp.Or(h.uri.Socket, systemSocket)
}

func (h *hypervisor) dialSocket(ctx context.Context) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", h.socket())
	if errors.Is(err, fs.ErrPermission) { // which no waiting mends
		return nil, fmt.Errorf("the server's user may not open %s; add it to the group libvirt, and restart the server", h.socket())
	}
	return conn, err
}

// overSSH has sshd forward the daemon's socket, so the account needs no shell.
func (h *hypervisor) overSSH(plain net.Conn) (net.Conn, error) {
	conn, channels, requests, err := ssh.NewClientConn(plain, h.uri.Host, h.ssh)
	if err != nil {
		return nil, err
	}
	forwarded, err := ssh.NewClient(conn, channels, requests).Dial("unix", h.socket())
	if err != nil { // sshd does not say which it is
		return nil, pool.Away(fmt.Errorf("sshd cannot open %s (%w); check that libvirtd runs, that %s is in the group libvirt, and that sshd allows forwarding",
			h.socket(), err, h.uri.User))
	}
	return forwarded, nil
}

func (h *hypervisor) overTLS(plain net.Conn) (net.Conn, error) {
	conn := tls.Client(plain, h.tls)
	err := conn.Handshake()
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf("its certificate is not trusted; give the cloud its libvirt.caBundle: %w", err)
	}
	if err != nil {
		return nil, err
	}
	// The daemon sends a 1 if it accepts the client's certificate, and otherwise hangs up.
	verdict := make([]byte, 1)
	if _, err := io.ReadFull(conn, verdict); err != nil || verdict[0] != 1 {
		return nil, errors.New("it does not accept the Secret's certificate; have the hypervisor's authority sign one for a TLS client")
	}
	return conn, nil
}

// tunnel is a connection within another. Closing the outer one ends both, even if the other end is dead.
type tunnel struct {
	net.Conn
	outer net.Conn
}

func (t tunnel) Close() error { return t.outer.Close() }
