// Package simplestreams reads the images that a mirror lists, over HTTP or from
// a folder. A source with keys is never read without its signatures, and nothing
// in a mirror can lead to another host or folder.
package simplestreams

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"

	"rollcall/domain/provisioning"
)

const (
	largestFile = 256 << 20
	timeout     = time.Minute
)

// Reader reads mirrors.
type Reader struct{ client http.Client }

// New returns a Reader that makes its requests as the client does.
func New(client *http.Client) *Reader {
	reader := &Reader{client: *client}
	reader.client.CheckRedirect = func(next *http.Request, earlier []*http.Request) error {
		if next.URL.Hostname() != earlier[0].URL.Hostname() || next.URL.Scheme == "http" && next.URL.Host != earlier[0].URL.Host || len(earlier) >= 5 {
			return errors.New("the mirror redirects there; if that is right, make it the source's url")
		}
		return nil
	}
	return reader
}

// Images returns the newest image of each kind that a source lists for a region and stream.
func (r *Reader) Images(ctx context.Context, query provisioning.ImageQuery) ([]provisioning.Image, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	keyring, err := query.Source.Keyring()
	if err != nil {
		return nil, fmt.Errorf("read the keys: %w", err)
	}
	m := mirror{ImageQuery: query, client: &r.client, keyring: keyring}
	paths, err := m.productFiles(ctx)
	if err != nil {
		return nil, err
	}
	found := newest{}
	for _, path := range paths {
		var file productsFile
		if err := m.read(ctx, path, "products:1.0", &file); err != nil {
			return nil, err
		}
		found.add(&file, query)
	}
	return found.images(), nil
}

type mirror struct {
	provisioning.ImageQuery
	client  *http.Client
	keyring openpgp.EntityList
}

// productFiles asks the newer index, and then the older.
func (m *mirror) productFiles(ctx context.Context) ([]string, error) {
	missing := provisioning.ErrNoIndex
	for _, path := range []string{"streams/v1/index2", "streams/v1/index"} {
		var file indexFile
		switch err := m.read(ctx, path, "index:1.0", &file); {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return nil, err
		}
		if paths := file.productFiles(m.ImageQuery); len(paths) > 0 {
			return paths, nil
		}
		missing = nil
	}
	return nil, missing
}

// read decodes the signed or the plain form of a file, as the source demands.
func (m *mirror) read(ctx context.Context, path, format string, file interface{ format() string }) error {
	path = strings.TrimSuffix(strings.TrimSuffix(path, ".json"), ".sjson")
	if m.Source.Unsigned {
		path += ".json"
	} else {
		path += ".sjson"
	}
	content, err := m.fetch(ctx, path)
	if err == nil && !m.Source.Unsigned {
		content, err = m.verify(content)
	}
	if err != nil {
		return fmt.Errorf("%.200s: %w", path, err)
	}
	if err := json.Unmarshal([]byte(strings.TrimPrefix(string(content), "\ufeff")), file); err != nil || file.format() != format {
		return fmt.Errorf("%.200s is not JSON in the format %s; check that the source is a simplestreams mirror", path, format)
	}
	return nil
}

func (m *mirror) verify(content []byte) ([]byte, error) {
	block, _ := clearsign.Decode(content)
	if block == nil {
		return nil, errors.New("it has no signature; sign it with gpg --clearsign")
	}
	if _, err := block.VerifySignature(m.keyring, nil); err != nil {
		return nil, fmt.Errorf("the signature does not hold, so the file was altered or the source lacks its key (%w)", err)
	}
	return block.Plaintext, nil
}

func (m *mirror) fetch(ctx context.Context, path string) ([]byte, error) {
	if !fs.ValidPath(path) {
		return nil, errors.New("the index points outside the mirror")
	}
	body, err := m.open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	content, err := io.ReadAll(io.LimitReader(body, largestFile+1))
	if len(content) > largestFile {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", largestFile>>20)
	}
	return content, err
}

func addressOf(mirror, path string) (string, error) {
	return url.JoinPath(mirror, (&url.URL{Path: path}).EscapedPath())
}

func (m *mirror) open(ctx context.Context, path string) (io.ReadCloser, error) {
	if m.Source.Folder != "" {
		return os.OpenInRoot(m.Source.Folder, path)
	}
	address, err := addressOf(m.Source.URL, path)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := m.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	// Object stores answer 403 for what they do not have.
	if response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusForbidden {
		return nil, fs.ErrNotExist
	}
	return nil, fmt.Errorf("the mirror answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}
