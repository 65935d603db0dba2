package api

import (
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/dustin/go-humanize"

	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/handlers/upload"
)

const (
	// bodyName stands for the file in the position of a problem.
	bodyName = "body"
	// largestRequest is for bodies that are no documents. It has room to name 100,000 machines.
	largestRequest = 8 << 20
)

// bodyReader is an input with a body. Bodies are read as documents are, not by
// huma: by content whatever their Content-Type, with every error and its line.
type bodyReader interface {
	read(*http.Request) error
	describe(huma.Registry) *huma.RequestBody
}

func readBody(r *http.Request, limit int64) (source.File, error) {
	tooLarge := fault.New(fault.TooLarge, "The body is larger than the limit of %s; send it in parts.", humanize.IBytes(uint64(limit))) //nolint:gosec // a positive constant
	if r.ContentLength > limit {
		return source.File{}, tooLarge
	}
	file, err := source.ReadFile(bodyName, http.MaxBytesReader(nil, r.Body, limit+1))
	switch {
	case int64(len(file.Content)) > limit:
		return source.File{}, tooLarge
	case err != nil:
		return source.File{}, fault.New(fault.Invalid, "The body did not arrive whole (%v); send it again.", err)
	}
	return file, nil
}

// text is embedded in an input whose body is documents.
type text struct{ file source.File }

func (t *text) read(r *http.Request) (err error) {
	t.file, err = readBody(r, source.MaxSize)
	return err
}

func (*text) describe(schemas huma.Registry) *huma.RequestBody {
	return &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{
		"application/yaml": {Schema: &huma.Schema{Type: huma.TypeString}},
		mediaJSON:          {Schema: schemas.Schema(reflect.TypeFor[anyObject](), true, "")},
	}}
}

// fields is embedded in an input whose body is a T. No body is the zero T.
type fields[T any] struct{ body T }

func (f *fields[T]) read(r *http.Request) error {
	file, err := readBody(r, largestRequest)
	if err != nil {
		return err
	}
	var report fault.Report
	for i, tree := range source.Read(file, &report) {
		if i > 0 {
			report.Errorf(source.TopOf(tree), "expected one JSON object")
			break
		}
		tree.Decode(&f.body, &report, source.Options{})
	}
	return report.Err()
}

func (*fields[T]) describe(schemas huma.Registry) *huma.RequestBody {
	return &huma.RequestBody{Content: map[string]*huma.MediaType{mediaJSON: {Schema: schemas.Schema(reflect.TypeFor[T](), true, "")}}}
}

// files is embedded in an input whose body is documents, or several files of them.
type files struct{ upload upload.Upload }

func (f *files) read(r *http.Request) error {
	var body text
	err := body.read(r)
	if err == nil {
		f.upload, err = upload.Decode(r.Header.Get("Content-Type"), body.file)
	}
	return err
}

func (*files) describe(schemas huma.Registry) *huma.RequestBody {
	body := new(text).describe(schemas)
	body.Content[upload.MediaType] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{
		upload.FileField:          {Type: huma.TypeArray, Items: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
		upload.VaultPasswordField: {Type: huma.TypeString, Description: "Opens wholly encrypted group_vars and host_vars. Repeat it for several vault IDs. It is not stored."},
	}}}
	return body
}
