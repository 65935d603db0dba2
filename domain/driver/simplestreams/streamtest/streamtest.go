// Package streamtest serves a signed simplestreams mirror on loopback, for tests.
package streamtest

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// The files that Start publishes, less their extensions.
const (
	Index    = "streams/v1/index"
	Products = "streams/v1/com.ubuntu.cloud:daily:test"
)

const index = `{"format": "index:1.0", "index": {
  "com.ubuntu.cloud:daily:test": {"datatype": "image-ids", "path": "` + Products + `.sjson",
    "products": ["com.ubuntu.cloud.daily:server:12.10:amd64", "com.ubuntu.cloud.daily:server:14.04:amd64"],
    "clouds": [{"region": "Dummy_ Region", "endpoint": "https://dummy.example.test/"}, {"region": "another_dummy_region"}]},
  "com.ubuntu.cloud:daily:download": {"datatype": "image-downloads", "path": "streams/v1/absent.sjson",
    "products": ["com.ubuntu.cloud.daily:server:12.10:amd64"]}}}`

const products = `{"format": "products:1.0", "virt": "pv", "region": "nowhere",
  "_aliases": {"crsn": {
    "da1": {"region": "dummy_region", "endpoint": "https://dummy.example.test"},
    "da2": {"region": "another_dummy_region"}}},
  "products": {
    "com.ubuntu.cloud.daily:server:12.10:amd64": {"version": "12.10", "arch": "amd64", "versions": {
      "20140118": {"root_store": "ebs", "items": {
        "one": {"crsn": "da1", "id": "ami-26745463", "region": "overridden", "size": 5},
        "two": {"crsn": "da2", "id": "ami-1126745463"}}},
      "20121218": {"root_store": "ebs", "items": {"one": {"crsn": "da1", "id": "ami-older"}}}}},
    "com.ubuntu.cloud.daily:server:14.04:amd64": {"versions": {
      "20140118": {"items": {"one": {"crsn": "da1", "id": "ami-trusty"}}}}},
    "com.ubuntu.cloud:server:12.10:amd64": {"versions": {
      "20150101": {"items": {"one": {"crsn": "da1", "id": "ami-released"}}}}}}}`

// Mirror lists daily images of Ubuntu 12.10 in two regions, and of 14.04 in one.
type Mirror struct {
	URL, Folder string
	// Keys is the signer's public key, in armour.
	Keys     string
	Requests atomic.Int32

	t      testing.TB
	signer *openpgp.Entity
}

// Start returns a mirror that stops with the test.
func Start(t testing.TB) *Mirror {
	t.Helper()
	m := &Mirror{Folder: t.TempDir(), t: t}
	var err error
	m.signer, err = openpgp.NewEntity("mirror", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	m.must(err)
	var keys bytes.Buffer
	armoured, err := armor.Encode(&keys, openpgp.PublicKeyType, nil)
	m.must(err)
	m.must(errors.Join(m.signer.Serialize(armoured), armoured.Close(), os.MkdirAll(filepath.Join(m.Folder, "streams/v1"), 0o750)))
	m.Publish(Index, index)
	m.Publish(Products, products)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.Requests.Add(1)
		http.FileServer(http.Dir(m.Folder)).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	m.URL, m.Keys = server.URL, keys.String()
	return m
}

// Publish writes a file in both forms, signed and plain.
func (m *Mirror) Publish(name, content string) {
	var signed bytes.Buffer
	signing, err := clearsign.Encode(&signed, m.signer.PrivateKey, nil)
	m.must(err)
	_, err = signing.Write([]byte(content))
	m.must(errors.Join(err, signing.Close()))
	path := filepath.Join(m.Folder, name)
	m.must(errors.Join(os.WriteFile(path+".sjson", signed.Bytes(), 0o600), os.WriteFile(path+".json", []byte(content), 0o600)))
}

// Tamper replaces text in a signed file, and leaves its signature as it was.
func (m *Mirror) Tamper(name, old, updated string) {
	path := filepath.Join(m.Folder, name+".sjson")
	content, err := os.ReadFile(path)
	m.must(err)
	m.must(os.WriteFile(path, []byte(strings.Replace(string(content), old, updated, 1)), 0o600))
}

func (m *Mirror) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}
