package dialect

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"rollcall/domain/document"
)

// Archive returns documents as a zip file that Read takes back, packed or not. A
// document is KINDS/NAME.yaml or, outside the default environment, KINDS/NAME@ENVIRONMENT.yaml.
func Archive(docs []*document.Document, at time.Time) ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	taken := map[string]int{}
	for _, doc := range docs {
		name := fileNameOf(doc.Key())
		// Some file systems ignore case.
		if taken[strings.ToLower(name)]++; taken[strings.ToLower(name)] > 1 {
			name += fmt.Sprintf("(%d)", taken[strings.ToLower(name)])
		}
		text, err := doc.Standalone()
		if err != nil {
			return nil, err
		}
		file, err := archive.CreateHeader(&zip.FileHeader{Name: name + ".yaml", Method: zip.Deflate, Modified: at})
		if err == nil {
			_, err = io.WriteString(file, text)
		}
		if err != nil {
			return nil, fmt.Errorf("pack %s: %w", doc.Key(), err)
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}

func fileNameOf(key document.Key) string {
	const longest = 200 // of the 255 bytes that file systems allow; Archive tells apart what this makes alike
	name := url.QueryEscape(key.Name)
	if rest, hidden := strings.CutPrefix(name, "."); hidden {
		name = "%2E" + rest
	}
	if key.Environment != "" && key.Environment != document.DefaultEnvironment {
		name += "@" + key.Environment
	}
	return key.Kind.Plural() + "/" + name[:min(len(name), longest)]
}
