package simplestreams_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/driver/simplestreams"
	"rollcall/domain/driver/simplestreams/streamtest"
	"rollcall/domain/provisioning"
)

func read(t *testing.T, source document.ImageSource, stream, region string) (ids string, err error) {
	t.Helper()
	images, err := simplestreams.New(&http.Client{}).Images(t.Context(), provisioning.ImageQuery{Source: source, Stream: stream, Region: region})
	for _, image := range images {
		ids += image.ID + " "
	}
	return strings.TrimSpace(ids), err
}

func TestTheNewestImagesOfTheCloudAreListed(t *testing.T) {
	t.Parallel()
	mirror := streamtest.Start(t)
	const all, inRegion = "ami-1126745463 ami-26745463 ami-trusty", "ami-26745463 ami-trusty"
	for name, c := range map[string]struct {
		source               document.ImageSource
		stream, region, want string
	}{
		"signed":           {document.ImageSource{URL: mirror.URL + "/", Keys: mirror.Keys}, "daily", "", all},
		"second key":       {document.ImageSource{URL: mirror.URL, Keys: streamtest.Start(t).Keys + "\n" + mirror.Keys}, "daily", "", all},
		"folder":           {document.ImageSource{Folder: mirror.Folder, Keys: mirror.Keys}, "daily", "dummy_region", inRegion},
		"unsigned":         {document.ImageSource{URL: mirror.URL, Unsigned: true}, "daily", "dummy_region", inRegion},
		"endpoint":         {document.ImageSource{URL: mirror.URL, Unsigned: true, Endpoint: "https://dummy.example.test"}, "daily", "dummy_region", inRegion},
		"another endpoint": {document.ImageSource{URL: mirror.URL, Unsigned: true, Endpoint: "https://other.example.test"}, "daily", "dummy_region", ""},
		"inexact region":   {document.ImageSource{URL: mirror.URL, Unsigned: true}, "daily", "Dummy_Region", ""},
		"another stream":   {document.ImageSource{URL: mirror.URL, Unsigned: true}, "released", "", ""},
	} {
		if got, err := read(t, c.source, c.stream, c.region); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestABrokenMirrorNamesTheFile(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spoil func(*streamtest.Mirror)
		want  string
	}{
		"tampered index":    {func(m *streamtest.Mirror) { m.Tamper(streamtest.Index, "Dummy", "Other") }, "index.sjson: the signature does not hold"},
		"tampered products": {func(m *streamtest.Mirror) { m.Tamper(streamtest.Products, "ami-267", "ami-666") }, "daily:test.sjson: the signature does not hold"},
		"another signer":    {func(m *streamtest.Mirror) { m.Keys = streamtest.Start(t).Keys }, "index.sjson: the signature does not hold"},
		"no signature":      {func(m *streamtest.Mirror) { m.Tamper(streamtest.Index, "BEGIN PGP SIGNED", "") }, "index.sjson: it has no signature"},
		"another format":    {func(m *streamtest.Mirror) { m.Publish(streamtest.Index+"2", `{"format": "index:9"}`) }, "index2.sjson is not JSON in the format index:1.0"},
		"a path outside": {func(m *streamtest.Mirror) {
			m.Publish(streamtest.Index, `{"format": "index:1.0", "index": {"a": {"datatype": "image-ids", "path": "../a.sjson", "products": ["com.ubuntu.cloud.daily:a"]}}}`)
		}, "outside the mirror"},
	} {
		mirror := streamtest.Start(t)
		c.spoil(mirror)
		if got, err := read(t, document.ImageSource{URL: mirror.URL, Keys: mirror.Keys}, "daily", ""); err == nil || got != "" || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %q, %v; want an error with %q", name, got, err, c.want)
		}
	}
}

func TestASignedSourceNeverFallsBackOnPlainFiles(t *testing.T) {
	t.Parallel()
	mirror := streamtest.Start(t)
	if err := os.Remove(filepath.Join(mirror.Folder, streamtest.Index+".sjson")); err != nil {
		t.Fatal(err)
	}
	if got, err := read(t, document.ImageSource{URL: mirror.URL, Keys: mirror.Keys}, "daily", ""); !errors.Is(err, provisioning.ErrNoIndex) {
		t.Errorf("got %q, %v; want no index", got, err)
	}
}

func TestARedirectToAnotherServerIsNotFollowed(t *testing.T) {
	t.Parallel()
	elsewhere := streamtest.Start(t)
	named := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusFound))
	defer named.Close()
	if _, err := read(t, document.ImageSource{URL: named.URL, Unsigned: true}, "daily", ""); err == nil || elsewhere.Requests.Load() > 0 {
		t.Errorf("error = %v after %d requests to the other server", err, elsewhere.Requests.Load())
	}
}
