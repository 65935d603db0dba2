package document

import (
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Transport is how a libvirt daemon is reached.
type Transport string

// The transports, as a URI names them.
const (
	OverSocket Transport = "unix"
	OverSSH    Transport = "ssh"
	OverTLS    Transport = "tls"
)

// LibvirtURI is a connection URI, read as libvirt reads it.
type LibvirtURI struct {
	Transport        Transport
	User, Host, Port string
	// Daemon is system or session, and Socket its path if that is given.
	Daemon, Socket string
}

// ParseLibvirtURI refuses what the driver would not honour.
func ParseLibvirtURI(text string) (LibvirtURI, error) {
	written, err := url.Parse(text)
	if err != nil || written.Path != "/system" && written.Path != "/session" {
		return LibvirtURI{}, errors.New("expected a URI such as qemu:///system, qemu+ssh://USER@HOST/system or qemu+tls://HOST/system")
	}
	parameters := written.Query()
	uri := LibvirtURI{User: written.User.Username(), Host: written.Hostname(), Port: written.Port(), Daemon: written.Path[1:], Socket: parameters.Get("socket")}
	parameters.Del("socket")
	driver, transport, _ := strings.Cut(written.Scheme, "+")
	switch {
	case transport != "":
		uri.Transport = Transport(transport)
	case uri.Host != "":
		uri.Transport = OverTLS
	default:
		uri.Transport = OverSocket
	}
	_, hasPassword := written.User.Password()
	switch {
	case driver != "qemu" || !slices.Contains([]Transport{OverSocket, OverSSH, OverTLS}, uri.Transport):
		err = errors.New("use qemu: for this server, and qemu+ssh: or qemu+tls: for another")
	case hasPassword:
		err = errors.New("a URI is no place for a password; put a key in the Secret that credentials names")
	case len(parameters) > 0:
		err = errors.New("the only parameter is socket; give keys and certificates in credentials, hostKey and caBundle")
	case (uri.Host == "") != (uri.Transport == OverSocket):
		err = errors.New("qemu+ssh and qemu+tls need a host, and qemu+unix takes none")
	case uri.Transport == OverSSH && uri.User == "":
		err = errors.New("name the account, as in qemu+ssh://rollcall@HOST/system")
	case uri.Socket != "" && !path.IsAbs(uri.Socket), uri.Socket == "" && uri.Daemon == "session" && uri.Transport == OverSSH:
		err = errors.New("give the socket's whole path, as in ?socket=/run/user/1000/libvirt/libvirt-sock")
	}
	return uri, err
}

// ParseHostKey reads a line of a .pub file, or of ssh-keyscan's output.
func ParseHostKey(text string) (ssh.PublicKey, error) {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text)) // a leading host name passes for options
	return key, err
}
