package download_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"rollcall/handlers/download"
)

func TestADownloadThatBreaksOffDoesNotPassForWhole(t *testing.T) {
	for _, failure := range []error{nil, errors.New("the database has gone")} {
		server := httptest.NewServer(download.File{Name: "a; b.yml", MediaType: "application/yaml", Content: func(to io.Writer) error {
			_, err := to.Write(make([]byte, 1<<20))
			return errors.Join(err, failure)
		}})
		defer server.Close()
		response, err := http.Get(server.URL)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if _, err := io.ReadAll(response.Body); (err == nil) != (failure == nil) {
			t.Errorf("after the failure %v, reading the body gave %v", failure, err)
		}
		if got, want := response.Header.Get("Content-Disposition"), `attachment; filename="a; b.yml"`; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
