package dialect

import (
	"archive/zip"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/stream"
)

// Archive returns documents as a zip file that Read takes back, packed or not. A
// document is KINDS/NAME.yaml or, outside the default environment, KINDS/NAME@ENVIRONMENT.yaml.
func Archive(docs []*document.Document, at time.Time) stream.Output {
	return func(to io.Writer) error {
		archive := zip.NewWriter(to)
		taken := map[string]int{}
		for _, doc := range docs {
			name := fileNameOf(doc.Key())
			// Some file systems ignore case.
			if taken[strings.ToLower(name)]++; taken[strings.ToLower(name)] > 1 {
				name += fmt.Sprintf("(%d)", taken[strings.ToLower(name)])
			}
			if err := pack(archive, &zip.FileHeader{Name: name + ".yaml", Method: zip.Deflate, Modified: at}, doc); err != nil {
				return fmt.Errorf("pack %s: %w", doc.Key(), err)
			}
		}
		return archive.Close()
	}
}

func pack(archive *zip.Writer, header *zip.FileHeader, doc *document.Document) error {
	text, err := doc.Standalone()
	if err != nil {
		return err
	}
	file, err := archive.CreateHeader(header)
	if err == nil {
		_, err = io.WriteString(file, text)
	}
	return err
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
