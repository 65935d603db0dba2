// Package upload is how several files travel in one request: as multipart/form-data,
// with each file's whole path, so that folders arrive as they are and a problem
// names the file as its author knows it.
package upload

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/textproto"
	"path"

	"rollcall/domain/dialect"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// The media type, and the names of its parts.
const (
	MediaType          = "multipart/form-data"
	FileField          = "file"
	VaultPasswordField = "vaultPassword"
)

const maxFiles = 200_000

// Upload is the content of such a request.
type Upload struct {
	Files         []source.File
	VaultPassword string
}

// Encode returns the request's Content-Type and body.
func (u Upload) Encode() (contentType string, body []byte, err error) {
	var encoded bytes.Buffer
	form := multipart.NewWriter(&encoded)
	for _, file := range u.Files {
		parameters := map[string]string{"name": FileField, "filename": file.Name, "folder": file.Folder}
		if file.Beside {
			parameters["beside"] = "true"
		}
		disposition := mime.FormatMediaType("form-data", parameters)
		part, err := form.CreatePart(textproto.MIMEHeader{"Content-Disposition": {disposition}})
		if err == nil {
			_, err = part.Write(file.Content)
		}
		if err != nil {
			return "", nil, err
		}
	}
	err = errors.Join(form.WriteField(VaultPasswordField, u.VaultPassword), form.Close())
	return form.FormDataContentType(), encoded.Bytes(), err
}

// Decode reads a request's body. One of any other media type is a single file.
func Decode(contentType string, body source.File) (Upload, error) {
	mediaType, parameters, _ := mime.ParseMediaType(contentType)
	if mediaType != MediaType {
		return Upload{Files: []source.File{body}}, nil
	}
	var upload Upload
	for form := multipart.NewReader(bytes.NewReader(body.Content), parameters["boundary"]); len(upload.Files) <= maxFiles; {
		part, err := form.NextRawPart()
		// A body that stops among a part's headers gives a bare EOF too, but lacks the closing boundary.
		if err == io.EOF && bytes.Contains(body.Content, []byte("--"+parameters["boundary"]+"--")) { //nolint:errorlint // a wrapped one means that the body was cut short
			return upload, nil
		}
		var content []byte
		if err == nil {
			content, err = io.ReadAll(part)
		}
		if err != nil {
			return Upload{}, fault.New(fault.Invalid, "The body is not whole %s (%v); send it again.", MediaType, err)
		}
		if err := upload.add(part, content); err != nil {
			return Upload{}, err
		}
	}
	return Upload{}, fault.New(fault.TooLarge, "The body has more than %d files; send it in parts.", maxFiles)
}

func (u *Upload) add(part *multipart.Part, content []byte) error {
	// The part's own FileName would drop the folders.
	_, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
	switch name, folder := disposition["filename"], disposition["folder"]; {
	case part.FormName() == VaultPasswordField:
		u.VaultPassword = dialect.JoinVaultPasswords(u.VaultPassword, string(content))
	case name == "":
		return fault.New(fault.Invalid, "The part %.80q has no filename; send each file as %s, and optionally %s.", part.FormName(), FileField, VaultPasswordField)
	default:
		file := source.File{Name: path.Clean(name), Content: content, Beside: disposition["beside"] == "true"}
		if folder != "" {
			file.Folder = path.Clean(folder)
		}
		u.Files = append(u.Files, file)
	}
	return nil
}
