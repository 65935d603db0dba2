//go:build linux

package libvirttest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Where libvirt expects the files for TLS. The daemon listens on 127.0.0.1.
const (
	AuthorityFile         = "/etc/pki/CA/cacert.pem"
	ClientCertificateFile = "/etc/pki/libvirt/clientcert.pem"
	ClientKeyFile         = "/etc/pki/libvirt/private/clientkey.pem"
	// AuthorityKeyFile pairs with a certificate that is not for a client.
	AuthorityKeyFile = "/etc/pki/CA/cakey.pem"
)

func writeCertificates() error {
	authority := &x509.Certificate{Subject: pkix.Name{CommonName: "authority"}, IsCA: true, KeyUsage: x509.KeyUsageCertSign}
	signer, err := issue(authority, authority, nil, AuthorityFile, AuthorityKeyFile)
	if err != nil {
		return err
	}
	leaf := func(name string, use x509.ExtKeyUsage, certificateFile, keyFile string) error {
		_, err := issue(&x509.Certificate{
			Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
			KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment, ExtKeyUsage: []x509.ExtKeyUsage{use},
		}, authority, signer, certificateFile, keyFile)
		return err
	}
	return errors.Join(
		leaf("server", x509.ExtKeyUsageServerAuth, "/etc/pki/libvirt/servercert.pem", "/etc/pki/libvirt/private/serverkey.pem"),
		leaf("client", x509.ExtKeyUsageClientAuth, ClientCertificateFile, ClientKeyFile),
	)
}

// issue writes a certificate with a new key. Without a signer it signs itself.
func issue(wanted, authority *x509.Certificate, signer *ecdsa.PrivateKey, certificateFile, keyFile string) (*ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if signer == nil {
		signer = key
	}
	wanted.NotBefore, wanted.NotAfter, wanted.BasicConstraintsValid = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour), true
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, wanted, authority, key.Public(), signer)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	write := func(file, kind string, content []byte) error {
		return errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), 0o600))
	}
	return key, errors.Join(certificateErr, keyErr, write(certificateFile, "CERTIFICATE", certificate), write(keyFile, "PRIVATE KEY", private))
}
