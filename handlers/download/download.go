// Package download sends a file for the API and the dashboard alike.
package download

import (
	"log/slog"
	"mime"
	"net/http"

	"rollcall/domain/stream"
)

// File is a response that is saved, not shown.
type File struct {
	Name, MediaType string
	Content         stream.Output
}

// ServeHTTP sends the content as it is made. If that fails it cuts the connection,
// since the client would otherwise take what it has for the whole.
func (f File) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", f.MediaType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": f.Name}))
	if err := f.Content(w); err != nil {
		if r.Context().Err() == nil {
			slog.WarnContext(r.Context(), "a download broke off", "file", f.Name, "error", err)
		}
		panic(http.ErrAbortHandler)
	}
}
