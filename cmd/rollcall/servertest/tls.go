package servertest

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"rollcall/cmd/rollcall/server"
)

// StartTLS is Start for a server that speaks HTTPS, with a certificate that its client trusts.
func StartTLS(t testing.TB, options ...func(*server.Config)) *Server {
	t.Helper()
	lender := httptest.NewTLSServer(nil) // of a certificate, and a client that trusts it
	t.Cleanup(lender.Close)
	certificate, file := lender.TLS.Certificates[0], filepath.Join(t.TempDir(), "tls.pem")
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	if err == nil {
		err = os.WriteFile(file, append(
			pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}),
			pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	s := Start(t, append(options, func(config *server.Config) { config.TLSCertificate, config.TLSKey = file, file })...)
	s.secure = lender.Client()
	return s
}
