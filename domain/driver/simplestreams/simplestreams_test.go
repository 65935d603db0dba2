package simplestreams_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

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

func TestAProviderThatFetchesGetsTheNewestDisk(t *testing.T) {
	t.Parallel()
	mirror := httptest.NewServer(http.FileServerFS(fstest.MapFS{
		"streams/v1/index.json": {Data: []byte(`{"format": "index:1.0", "index": {
			"ids": {"datatype": "image-ids", "path": "ids.json", "products": ["com.ubuntu.cloud:server:24.04:amd64"]},
			"files": {"datatype": "image-downloads", "path": "files.json", "products": ["com.ubuntu.cloud:server:24.04:amd64"]}}}`)},
		"ids.json": {Data: []byte(`{"format": "products:1.0", "products": {"com.ubuntu.cloud:server:24.04:amd64": {"versions": {
			"3": {"items": {"a": {"id": "ami-1", "region": "home"}}}}}}}`)},
		"files.json": {Data: []byte(`{"format": "products:1.0", "products": {"com.ubuntu.cloud:server:24.04:amd64": {"versions": {
			"1": {"items": {"disk": {"ftype": "disk1.img", "path": "1/os.img", "sha256": "aa"}}},
			"2": {"items": {"disk": {"ftype": "disk1.img", "path": "2/os.img", "sha256": "bb"}, "ova": {"ftype": "ova", "path": "2/os.ova", "sha256": "cc"}}},
			"3": {"items": {"disk": {"ftype": "disk1.img", "path": "../os.img", "sha256": "dd"}}}}}}}`)},
	}))
	defer mirror.Close()
	for downloads, want := range map[bool]string{false: "ami-1", true: mirror.URL + "/2/os.img#sha256=bb"} {
		query := provisioning.ImageQuery{Source: document.ImageSource{URL: mirror.URL, Unsigned: true}, Stream: "released", Region: "home", Downloads: downloads}
		images, err := simplestreams.New(&http.Client{}).Images(t.Context(), query)
		if len(images) != 1 || images[0].ID != want || err != nil {
			t.Errorf("got %+v and %v, want %s", images, err, want)
		}
	}
}
